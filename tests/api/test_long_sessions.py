"""What the local API reads of a long or much-edited session."""

import pytest

from satchel import InvalidInput
from satchel.chat.queries import messages


def plain(*texts):
    return [{"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(texts)]


def test_the_last_messages_and_a_regeneration_read_only_the_end_of_a_long_session(
    app, api, monkeypatch
):
    read, decode = [], messages._stored
    monkeypatch.setattr(messages, "_stored", lambda row: read.append(row) or decode(row))
    for length in (2000, 4000):
        app.sessions.save(str(length), plain(*(f"{n:04} " * 80 for n in range(length))))
        read.clear()
        shown = api.get(f"/sessions/{length}/messages?last=20").json()
        assert [each["depth"] for each in shown] == list(range(length - 20, length))
        assert app.session(str(length)).regenerate().reply().status == "complete"
        assert len(read) < 500


def test_a_tree_lists_only_the_nearest_versions_and_a_thread_all(app, api):
    for number in range(30):
        app.sessions.save("s", plain("Why?", str(number)))
    _, *tree = api.get("/sessions/s/messages?all_branches=true").json()
    ids = [each["id"] for each in tree]
    assert [(each["version"], each["version_count"]) for each in tree] == [
        (number, 30) for number in range(1, 31)
    ]
    assert (tree[0]["versions"], tree[15]["versions"]) == (ids[:11], ids[5:26])
    assert api.get(f"/sessions/s/messages?through={ids[3]}").json()[1]["versions"] == ids
    assert api.get("/sessions/s/messages?through=absent").status_code == 404


@pytest.mark.parametrize("last", [0, -1, "3", 1.5])
def test_a_count_of_messages_is_a_whole_number(app, last):
    with pytest.raises(InvalidInput, match="last must be a whole number"):
        app.session("s").messages(last=last)
