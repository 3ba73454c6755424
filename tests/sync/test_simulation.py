import pytest

from satchel_sync import ledger
from satchel_sync.wire import Cursor
from tests.sync.simulation import find_failure


def first_failure():
    return next(filter(None, map(find_failure, range(200))), "every seed passed")


@pytest.mark.parametrize("seed", range(20))
def test_devices_converge_under_a_random_mix_of_faults(seed):
    assert find_failure(seed) is None


def test_the_simulation_fails_if_the_cursor_has_no_chain(monkeypatch):
    monkeypatch.setattr(Cursor, "after", lambda cursor, _: Cursor(cursor.sequence + 1, ""))
    assert "a note was lost" in first_failure()


def test_the_simulation_fails_if_an_acknowledgement_empties_the_outbox(monkeypatch):
    store = ledger.Ledger.store

    def store_and_forget(self, batch, answer):
        stored = store(self, batch, answer)
        verdicts = zip(batch.ops, answer.verdicts, strict=True)
        with self._db.write() as conn:
            ledger._release(
                conn, self.stream, [op[0] for op, said in verdicts if said == "accepted"]
            )
        return stored

    monkeypatch.setattr(ledger.Ledger, "store", store_and_forget)
    assert "a note was lost" in first_failure()
