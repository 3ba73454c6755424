"""Ops from other devices give the same rows in whatever order they arrive."""

import json
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from hypothesis import given, settings
from hypothesis import strategies as st

from satchel.chat.ops import SESSIONS
from satchel.chat.queries import SessionView, headers
from satchel.store import Store


def op(id, kind, scope, counter, **body):
    return (id, kind, scope, counter, json.dumps({"session": "s", "at": 100 - counter, **body}))


OPS = [
    op("q", "message/1", "g1", 1, role="user", content="q", depth=0),
    op("a", "message/1", "g1", 2, role="assistant", content="a", depth=1, parent="q"),
    op("b", "message/1", "g1", 2, role="assistant", content="b", depth=1, parent="q"),
    op("c", "message/1", "g1", 9, role="assistant", content="c", depth=1, parent="q", aside=True),
    op("other", "message/1", "g2", 1, role="user", content="other", depth=0, future="ignored"),
    op("move", "leaf/1", "g1", 3, leaf="a"),
    op("f1", "field/1", "g1", 4, key="metadata.x", value="old"),
    op("f2", "field/1", "g2", 5, key="metadata.x", value="new"),
    op("f3", "field/1", "g1", 4, key="metadata.y", value=1),
    op("f4", "field/1", "g1", 4, key="metadata.y", value=2),
    op("doomed", "message/1", "g3", 20, role="user", content="doomed", depth=0),
    ("grave", "tombstone/1", "g3", 2, None),
    op("bad", "message/1", "g1", 30, role="user", content=3, depth="deep"),
    ("worse", "message/1", "g1", 31, "[" * 5000),
]


@settings(max_examples=25)
@given(st.permutations(OPS))
def test_merging_ignores_the_order_of_arrival(ops):
    with TemporaryDirectory() as folder, closing(Store(Path(folder) / "s.db", [SESSIONS])) as store:
        for each in ops:
            with store.write() as conn:
                store.replica.receive(conn, [each])
        with store.db.read() as conn:
            session = SessionView(conn, "s")
            thread = session.thread(session.leaf_id)
            assert [m.content for m in thread] == ["q", "a"]
            assert [m.content for m in session.tree()] == ["other", "q", "a", "b", "c"]
            assert session.fields("metadata.") == {"x": "new", "y": 2}
            assert [info.id for info in headers(conn)] == ["s"]
