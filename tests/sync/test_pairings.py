"""The private streams between a shared stream's owner and each reader, on both databases."""

import pytest

from satchel_sync import Private, Refused, new_id, split_private, split_stream, wire
from satchel_sync.op import TOMBSTONE
from satchel_sync.server import Log, grants, pairings
from tests.sync.notebook import NOTE
from tests.sync.test_log import engine  # noqa: F401 (a fixture)

COURSE = "lee/notes"
UP, DOWN = Private("up", COURSE, "ana").name, Private("down", COURSE, "ana").name


@pytest.fixture
def log(engine):  # noqa: F811
    log = Log(engine)
    log.grants.allow_sharing("lee")
    log.grants.claim("lee", COURSE)
    log.grants.change_readers(COURSE, admit=["ana", "ben"])
    return log


def exchange(log, account, stream, *payloads, **more):
    ops = [(new_id(), NOTE if each else TOMBSTONE, "scope", 1, each) for each in payloads]
    fields = {"nonce": "n", "account": account, "cursor": wire.START, "page_bytes": 10**6}
    return log.serve(wire.Exchange(stream=stream, ops=ops, **fields, **more))


def listed(survey):
    return [each for bucket in survey.pairings.values() for each in bucket]


@pytest.mark.parametrize("reader", ["ana", "jwt:https://id.example/7", "jwt:a%2Fb"])
def test_a_private_streams_name_tells_both_sides_and_is_no_shared_streams(reader):
    private = Private("up", "lee/a/b", reader)
    assert (split_private(private.name), split_stream(private.name)) == (private, None)


def test_each_way_has_one_writer_and_no_third_account_learns_of_it(log):
    assert exchange(log, "ana", UP, "mine").verdicts == ["accepted"]
    assert exchange(log, "lee", DOWN, "yours").verdicts == ["accepted"]
    for reader, stream, text in [("lee", UP, "mine"), ("ana", DOWN, "yours")]:
        answer = exchange(log, reader, stream, "forged", None)
        assert (answer.verdicts, answer.page[0][-1]) == (["rejected"] * 2, text)
    for account, stream in [("ben", UP), ("ben", DOWN), ("eve", Private("up", COURSE, "eve").name)]:
        with pytest.raises(Refused, match="no stream"):
            exchange(log, account, stream, "mine")
    survey = exchange(log, "ben", "own", survey=True, buckets={}).survey
    assert "ana" not in survey.model_dump_json()
    for_an_old_device = exchange(log, "lee", "own", survey=True).survey
    assert "ana" not in for_an_old_device.model_dump_json()


def test_a_survey_of_many_readers_brings_only_what_has_changed(log, monkeypatch):
    monkeypatch.setattr(grants, "MAX_STREAMS", 1)
    log.grants.change_readers(COURSE, admit=[f"reader-{number}" for number in range(60)])
    known = wire.in_buckets(everyone := listed(log.grants.survey("lee", {})))
    digests = {number: wire.bucket_digest(bucket) for number, bucket in known.items()}
    assert (len(everyone), log.grants.survey("lee", digests).pairings) == (62, {})
    end = exchange(log, "ana", UP, "news").cursor
    (bucket,) = log.grants.survey("lee", digests).pairings.values()
    assert wire.Pairing(COURSE, "ana", end, wire.START) in bucket


def test_dismissal_erases_both_ways_and_what_a_sleeping_device_adds(log):
    exchange(log, "ana", UP, "mine")
    exchange(log, "lee", DOWN, "yours")
    log.grants.change_readers(COURSE, dismiss=["ana"])
    assert [each.reader for each in listed(log.grants.survey("lee", {}))] == ["ben"]
    log.grants.change_readers(COURSE, admit=["ana"])
    exchange(log, "ana", UP, "late")
    assert {op[-1] for stream in (UP, DOWN) for op in exchange(log, "lee", stream).page} == {None}


def test_a_full_stream_takes_nothing_but_erasures(log, monkeypatch):
    monkeypatch.setattr(pairings, "MAX_PRIVATE_BYTES", 1000)
    exchange(log, "ana", UP, "x" * 1000)
    assert exchange(log, "ana", UP, "more", None).verdicts == ["rejected", "accepted"]
    assert exchange(log, "ana", UP, "more").verdicts == ["accepted"]
