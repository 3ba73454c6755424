"""Bringing all of an account's files under a new key, or under none, whenever the process dies.

The store's own file decides: it has the former key until one rename, and the new key after it.
`rekey` gets the other files ready for either outcome, and `settle` then follows the store, at once
or at the next opening.
"""

import logging
import shutil
from contextlib import suppress
from pathlib import Path

from satchel.base import tokens
from satchel.base.accounts import LOCK_NOTE, Registry, SignIns
from satchel.base.errors import StoreError
from satchel.base.files import write_private
from satchel.base.keys import StoreKey
from satchel.memory import generations
from satchel.memory.bank import GRAPHS_FOLDER
from satchel.routing.backends import KV_FOLDER
from satchel.store import Store, conversion

log = logging.getLogger(__name__)

DATABASE = "satchel.db"
_SPOOLS = "transfer-" + "[a-z0-9_]" * 8  # as the local API names them
_PARTIAL = ".satchel-*.partial"  # a token, an export or a backup whose writer died


def rekey(
    home: Path, registry: Registry, folder: str, old: StoreKey | None, new: StoreKey | None
) -> None:
    """With the store closed."""
    place = home / folder

    def prepare() -> None:
        write_private(place / LOCK_NOTE, "")
        registry.guard()
        if old:
            registry.move_token(folder, old, new)
        generations.blank(place / DATABASE)
        caches = (place / "cache" / name for name in (KV_FOLDER, GRAPHS_FOLDER))
        _delete(*caches, *(each for each in home.glob(_SPOOLS) if each.is_dir()))

    with registry.held():
        conversion.convert(place / DATABASE, old, new, prepare)


def settle(home: Path, registry: Registry, state: SignIns, store: Store) -> SignIns:
    """With the store open, so that no other process is converting it. What fails stays due.

    Returns the state again, with the place to which the token has gone.
    """
    key, folder, draft = store.db.key, state.folder, conversion.draft_of(store.db.path)
    note, settled = home / folder / LOCK_NOTE, key.salt.hex() if key else None
    is_exposed = key and state.token_place not in (None, tokens.sealed_place(folder))
    if _text_of(note) == settled and not is_exposed and not draft.exists():
        return state
    try:
        with registry.held():
            _delete(draft, *home.glob(_PARTIAL), *home.glob(f"*/{_PARTIAL}"))
            if key:
                write_private(note, "")
                registry.guard()
                registry.move_token(folder, key, key)
                conversion.lock_backups(store.db, key, _strangers(home))
            registry.sweep_tokens(folder, key)
            generations.renew(store.db.path, key)
            write_private(note, settled) if settled else note.unlink(missing_ok=True)
            registry.guard()
            if (now := registry.read()).folder == folder:
                state = now
    except StoreError as error:
        log.warning("The files beside the store are not all locked or unlocked yet. %s", error)
    return state


def _delete(*paths: Path) -> None:
    for path in paths:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def _strangers(home: Path) -> list[Path]:
    """The files among which a user may have put a backup."""
    own = (DATABASE, "server.db")
    near = [*(path for path in home.glob("*") if not path.name.startswith(own)), *home.glob("*/*")]
    return [path for path in near if path.is_file() and not path.is_symlink()]


def _text_of(note: Path) -> str | None:
    with suppress(OSError):
        return note.read_text("ascii", "replace")
    return None
