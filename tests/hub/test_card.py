from concurrent.futures import ThreadPoolExecutor

import pytest

from satchel import StoreError
from satchel.hub.card import KEY_FILE, NOWHERE, make_hub, note_address, own_hub


def test_a_home_gets_one_certificate_however_many_ask_at_once(tmp_path):
    assert own_hub(tmp_path) is None
    with ThreadPoolExecutor(4) as pool:
        (card,) = set(pool.map(make_hub, [tmp_path] * 4))
    assert "PRIVATE" not in card.certificate
    assert card.url == NOWHERE
    note_address(tmp_path, "https://127.0.0.1:1")
    assert own_hub(tmp_path).url == "https://127.0.0.1:1"
    assert own_hub(tmp_path).fingerprint == card.fingerprint


def test_a_damaged_certificate_is_reported_and_never_replaced(tmp_path):
    make_hub(tmp_path)
    cut = (tmp_path / KEY_FILE).read_bytes()[:-100]
    (tmp_path / KEY_FILE).write_bytes(cut)
    with pytest.raises(StoreError, match="Restore the file"):
        make_hub(tmp_path)
    assert (tmp_path / KEY_FILE).read_bytes() == cut
