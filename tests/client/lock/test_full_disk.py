"""A lock on a disk with no byte free."""

import pytest

from satchel import StoreError
from tests.client.lock.conftest import PHRASE, SECRET, opened, texts, write_something
from tests.support.small_disk import on_small_disk


@on_small_disk
def test_on_a_full_disk_locking_changes_nothing_and_a_locked_store_is_still_read(disk):
    home = write_something(disk.path / "home")
    with opened(home) as app:
        disk.fill()
        with pytest.raises(StoreError, match="room for a second copy"):
            app.lock(PHRASE)
        assert (app.lock_status().locked, texts(app)) == (False, [SECRET])
        disk.free()
        app.lock(PHRASE)
    disk.fill()
    with opened(home, PHRASE) as app:
        assert texts(app) == [SECRET]
        assert app.data.backup(disk.elsewhere / "backup").stat().st_size
        disk.free()
        app.memory.remember("There is room again.")
