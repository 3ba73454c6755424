"""The contract of the server's log, on SQLite and on PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import create_engine
from sqlalchemy import text as sql

from satchel_sync import new_id, wire
from satchel_sync.op import TOMBSTONE
from satchel_sync.server import Log, metadata, pieces
from tests.support.homes import holds
from tests.sync.notebook import NOTE


@pytest.fixture
def engine(database_url):
    engine = create_engine(database_url, pool_size=10)
    if engine.dialect.name == "sqlite":
        with engine.connect() as conn:
            conn.exec_driver_sql("PRAGMA journal_mode = WAL").all()
    metadata.create_all(engine)
    yield engine
    engine.dispose()


@pytest.fixture
def log(engine):
    return Log(engine)


def note(payload="1", scope="scope"):
    return (new_id(), NOTE, scope, 1, payload)


def exchange(log, *ops, cursor=wire.START, page_bytes=10**6, key="own/ana", **more):
    fields = {"nonce": "n", "account": "", "cursor": cursor, "page_bytes": page_bytes, **more}
    return log.exchange(key, wire.Exchange(ops=ops, **fields))


def piece(op, start, end):
    return wire.Piece(*op[:4], len(op[4]), start, op[4][start:end])


def partial_ops(engine):
    with engine.connect() as conn:
        return set(conn.scalars(sql("SELECT id FROM sync_log_pieces")))


def test_each_op_is_judged_alone(log):
    old, new = note(), note()
    exchange(log, old)
    malformed = [note('"\0"'), 7, [*note(), "extra"], ("id", NOTE, "scope", 2**70, "1")]
    answer = exchange(log, old, new, new, *malformed)
    assert answer.verdicts == ["duplicate", "accepted", "duplicate"] + ["rejected"] * 4
    assert sorted(answer.reasons) == [3, 4, 5, 6]
    assert exchange(log).page == [old, new]


def test_a_device_does_not_download_what_it_pushes(log):
    theirs, first, second = note(), note(), note()
    assert exchange(log, theirs).page == [0]
    answer = exchange(log, first, second)
    assert answer.page == [theirs, 0, 1]
    assert answer.cursor == wire.advance(wire.START, [theirs[0], first[0], second[0]])


def test_a_page_keeps_to_its_size_but_always_holds_an_op(log):
    ops = [note("1" * 1000) for _ in range(5)]
    exchange(log, *ops)
    assert exchange(log, page_bytes=2500).page == ops[:2]
    first = exchange(log, page_bytes=1)
    assert (first.page, first.head) == (ops[:1], 5)
    assert exchange(log, cursor=first.cursor).page == ops[1:]


@pytest.mark.parametrize("length", [1, 2, 3])
def test_a_cursor_from_another_history_is_refused_and_appends_nothing(log, length):
    exchange(log, note(), note())
    foreign = wire.advance(wire.START, [new_id() for _ in range(length)])
    assert exchange(log, cursor=foreign).diverged
    assert exchange(log, note(), cursor=foreign).diverged
    assert exchange(log).head == 2


def test_a_tombstone_blanks_earlier_and_later_ops_and_the_chain_holds(log, tmp_path):
    kept = note('"kept"')
    before = exchange(log, note('"a secret"' * 999, "doomed"), note('"a secret"', "doomed"), kept)
    exchange(log, (new_id(), TOMBSTONE, "doomed", 2, None))
    exchange(log, note('"a secret"', "doomed"))
    assert [op[-1] for op in exchange(log).page] == [None, None, '"kept"', None, None]
    assert not exchange(log, cursor=before.cursor).diverged
    assert not holds(tmp_path, "a secret")


def test_accounts_with_the_same_ids_do_not_touch(log):
    ana = note('"of Ana"')
    exchange(log, ana)
    same_id = (ana[0], TOMBSTONE, "scope", 2, None)
    assert exchange(log, same_id, key="own/ben").verdicts == ["accepted"]
    assert exchange(log).page == [ana]
    assert exchange(log, key="own/ben").page == [same_id]


def test_a_reader_skips_nothing_while_replicas_commit_out_of_order(engine):
    ops = [note() for _ in range(240)]

    def write(share):
        replica = Log(engine)
        for op in share:
            while exchange(replica, op, page_bytes=1).verdicts == ["retry"]:
                pass

    reader, cursor, seen = Log(engine), wire.START, []
    with ThreadPoolExecutor(8) as pool:
        writers = [pool.submit(write, ops[start::4]) for start in [*range(4), *range(4)]]
        finished = False
        while not finished:
            finished = all(writer.done() for writer in writers)
            answer = exchange(reader, cursor=cursor)
            cursor = answer.cursor
            seen += answer.page
        for writer in writers:
            writer.result()
    assert sorted(seen) == sorted(ops)
    assert cursor == wire.advance(wire.START, [op[0] for op in seen])


def test_an_op_is_appended_once_its_pieces_are_all_there(log, engine):
    op = note("".join(f"{n:05}" for n in range(1000)))
    spans = [
        (0, 0),
        (0, 2000),
        (0, 2000),
        (3000, 5000),
        (1000, 3500),
    ]  # a repeat, a gap, an overlap
    answers = [exchange(Log(engine), piece=piece(op, *span)) for span in spans]
    assert [answer.received for answer in answers] == [0, 2000, 2000, 2000, 3500]
    assert not any(answer.verdicts or answer.head for answer in answers)

    last, again = (exchange(log, piece=piece(op, 3500, end)) for end in (5000, 3500))
    assert (last.verdicts, last.page, last.received) == (["accepted"], [0], 5000)
    assert (again.verdicts, again.page, again.received) == (["duplicate"], [0], 5000)
    assert (exchange(log).page, partial_ops(engine)) == ([op], set())


def test_a_large_op_comes_in_pieces_only_to_a_device_that_takes_them(log):
    op = note("".join(f"{n:05}" for n in range(1000)))
    exchange(log, op)
    assert exchange(log, page_bytes=2000).page == [op]
    for resume, start in [(None, 0), ((op[0], 4000), 4000), (("another", 4000), 0)]:
        answer = exchange(log, page_bytes=2000, takes_pieces=True, resume=resume)
        assert (answer.page, answer.cursor) == ([], wire.START)
        assert answer.piece == piece(op, start, start + 2000)


def test_erasing_a_scope_removes_its_pieces_and_wants_no_more(log, engine, tmp_path):
    doomed, kept = note("a secret " * 2000, "doomed"), note("kept " * 4000)
    for start in range(0, 12_000, 1200):
        for op in (doomed, kept):
            exchange(log, piece=piece(op, start, start + 1200))
    exchange(log, (new_id(), TOMBSTONE, "doomed", 2, None))
    assert partial_ops(engine) == {kept[0]}
    assert exchange(log, piece=piece(doomed, 12_000, 14_000)).verdicts == ["accepted"]
    assert [op[-1] for op in exchange(log).page] == [None, None]
    assert not holds(tmp_path, "a secret")


def test_the_partial_op_that_has_waited_longest_makes_way(log, engine, monkeypatch):
    monkeypatch.setattr(pieces, "MAX_PARTIAL_OPS", 2)
    first, second, third = (note("1" * 9000) for _ in range(3))
    for op, start in [(first, 0), (second, 0), (first, 2000), (third, 0)]:
        exchange(log, piece=piece(op, start, start + 2000))
    exchange(log, piece=piece(second, 0, 2000), key="own/ben")
    assert exchange(log, piece=piece(second, 0, 0)).received == 0
    assert exchange(log, piece=piece(first, 4000, 4001)).received == 4000  # too small to keep
    assert exchange(log, piece=piece(third, 0, 0)).received == 2000


@pytest.mark.parametrize(
    "change",
    [{"offset": -1}, {"size": 10}, {"size": 2**70}, {"text": "\0" * 2000}, {"kind": TOMBSTONE}],
    ids=lambda change: next(iter(change)),
)
def test_a_flawed_piece_is_rejected_and_not_kept(log, engine, change):
    answer = exchange(log, note(), piece=piece(note("1" * 5000), 0, 2000)._replace(**change))
    assert (answer.verdicts, partial_ops(engine)) == (["accepted", "rejected"], set())


def test_replicas_agree_on_the_server_id(engine):
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: Log(engine).server_id(), range(4)))) == 1
