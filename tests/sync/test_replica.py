import random
import subprocess
import sys
from contextlib import closing

import pytest

from satchel_sync import SyncError, new_id, wire
from satchel_sync.ledger import Ledger
from satchel_sync.op import MAX_PAYLOAD_BYTES, TOMBSTONE
from tests.support.homes import holds
from tests.sync.notebook import NOTE, Notebook


@pytest.fixture
def notebook(tmp_path):
    with closing(Notebook(tmp_path / "device")) as notebook:
        yield notebook


def receive(notebook, *ops):
    with notebook.write() as conn:
        notebook.replica.receive(conn, ops)


def test_an_op_is_rolled_back_with_its_change(notebook):
    with notebook.write() as conn:
        notebook.replica.record(conn, NOTE, "scope", '"abandoned"')
        conn.rollback()
    assert notebook.replica.outbox() == []


def test_a_new_op_counts_above_every_op_seen(notebook):
    [first] = notebook.add("first")
    receive(notebook, (new_id(), NOTE, "scope", 500, '"late"'), (new_id(), NOTE, "scope", 2, '"b"'))
    [last] = notebook.add("last")
    assert first.counter < 500 < last.counter
    assert notebook.texts() == ["first", "b", "late", "last"]


@pytest.mark.parametrize(
    ("kind", "scope", "payload", "complaint"),
    [
        (NOTE, "scope", '"é"', "ASCII"),
        (NOTE, "scope", '"\0"', "ASCII"),
        (NOTE, "", "1", "scope"),
        (TOMBSTONE, "scope", "1", "reserved"),
        pytest.param(NOTE, "scope", "1" * (MAX_PAYLOAD_BYTES + 1), "16,777,216", id="too large"),
    ],
)
def test_an_op_that_no_server_would_take_is_refused_at_once(
    notebook, kind, scope, payload, complaint
):
    with notebook.write() as conn, pytest.raises(SyncError, match=complaint):
        notebook.replica.record(conn, kind, scope, payload)


def test_erased_text_leaves_the_disk_even_when_more_comes_late(notebook):
    notebook.add("a secret " * 2000, "a secret", scope="doomed")
    notebook.add("kept")
    notebook.delete("doomed")
    receive(notebook, (new_id(), NOTE, "doomed", 9, '"a secret"'))
    with notebook.write() as conn:
        notebook.replica.record(conn, NOTE, "doomed", '"a secret"')
    assert notebook.texts() == ["kept"]
    assert not holds(notebook.folder, "a secret")


def test_unknown_kinds_are_applied_once_after_an_upgrade_unless_erased(notebook):
    receive(notebook, *[(new_id(), "note/2", "scope", n, str(n)) for n in range(450)])
    receive(notebook, (new_id(), "note/2", "doomed", 999, '"gone"'))
    notebook.delete("doomed")
    assert notebook.texts() == []
    for _ in range(2):
        with closing(Notebook(notebook.folder, kinds=[NOTE, "note/2"])) as upgraded:
            assert upgraded.texts() == list(range(450))


def test_a_device_without_a_server_loads_no_network_library():
    code = "import sys, satchel_sync; print({'httpx', 'fastapi', 'apscheduler'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_rewinding_leaves_no_copy_of_a_payload_that_erasure_would_miss(notebook):
    rng = random.Random(0)
    scopes = [f"scope-{rng.randrange(40):02}" for _ in range(4000)]
    pulled = [(new_id(), NOTE, s, 1, f"secret of {s} " * rng.randint(1, 40)) for s in scopes]
    notebook.kinds = frozenset()  # keeps the text out of the notebook's own table
    receive(notebook, *pulled)
    Ledger(notebook.replica).start_over(wire.START, head=0)
    for scope in sorted(set(scopes)):
        notebook.delete(scope)
        assert not holds(notebook.folder, f"secret of {scope}")
