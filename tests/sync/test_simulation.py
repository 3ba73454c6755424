import pytest

from satchel_sync import ledger, lineup, wire
from tests.sync.simulation import find_failure


def first_failure():
    return next(filter(None, map(find_failure, range(200))), "every seed passed")


@pytest.mark.parametrize("seed", range(20))
def test_devices_converge_under_a_random_mix_of_faults(seed):
    assert find_failure(seed) is None


def test_the_simulation_fails_if_the_cursor_has_no_chain(monkeypatch):
    monkeypatch.setattr(wire, "link", lambda chain, op_id: "")
    assert "a note was lost" in first_failure()


def test_the_simulation_fails_if_an_acknowledgement_empties_the_outbox(monkeypatch):
    store = ledger.Ledger.store

    def store_and_forget(self, batch, answer):
        stored = store(self, batch, answer)
        verdicts = zip(batch.positions, answer.verdicts, strict=False)
        with self._db.write() as conn:
            ledger._release(conn, [position for position, said in verdicts if said == "accepted"])
        return stored

    monkeypatch.setattr(ledger.Ledger, "store", store_and_forget)
    assert "a note was lost" in first_failure()


def test_the_simulation_fails_if_an_urgent_op_leaves_its_scope_behind(monkeypatch):
    def urgent_first(pending):
        return {position: 1 for position, _, _ in sorted(pending, key=lambda op: not op[2])}

    monkeypatch.setattr(lineup, "rank", urgent_first)
    assert "out of turn" in first_failure()
