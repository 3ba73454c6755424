"""The contract of the server's log, on SQLite and on PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import create_engine

from satchel_sync import new_id, wire
from satchel_sync.op import TOMBSTONE
from satchel_sync.server import Log, metadata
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


def exchange(log, *ops, cursor=wire.START, page_bytes=10**6, key="own/ana"):
    request = wire.Exchange(nonce="n", account="", cursor=cursor, ops=ops, page_bytes=page_bytes)
    return log.exchange(key, request)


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


def test_replicas_agree_on_the_server_id(engine):
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: Log(engine).server_id(), range(4)))) == 1
