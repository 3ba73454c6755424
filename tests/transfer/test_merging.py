import pytest

from tests.transfer.exports import chatgpt, node, texts


def ops(app):
    return app.sync.status().pending


def test_importing_twice_changes_nothing_even_with_identical_siblings(app, file_of):
    chat = chatgpt("c", "Hi", "Hello", "More", title="Title")
    chat["mapping"] |= {"twin": node("n1", "assistant", "Hello", 2), "x": node("twin", "user", "X")}
    path = file_of([chat, {"messages": [{"role": "user", "content": "No id"}]}])
    assert app.data.import_(path).messages == 6
    before = (ops(app), app.sessions.list())
    report = app.data.import_(path)
    assert (report.added, report.updated, report.unchanged, report.messages) == (0, 0, 2, 0)
    assert (ops(app), app.sessions.list()) == before


def test_a_later_export_adds_its_new_messages_and_an_earlier_one_takes_none_away(app, file_of):
    earlier, later = file_of([chatgpt("c", "1", "2")]), file_of([chatgpt("c", "1", "2", "3", "4")])
    app.data.import_(earlier)
    report = app.data.import_(later)
    assert (report.updated, report.messages) == (1, 2)
    assert app.data.import_(earlier).unchanged == 1
    assert texts(app, "c") == texts(app, "c", all_branches=True) == ["1", "2", "3", "4"]


def test_what_was_done_here_since_outlasts_a_later_export(app, file_of):
    app.data.import_(file_of([chatgpt("c", "1", "2", title="Theirs")]))
    app.session("c").append("user", "Typed here")
    app.session("c").rename("Mine")
    app.data.import_(file_of([chatgpt("c", "1", "2", "3", title="Theirs")]))
    assert (texts(app, "c"), app.sessions.get("c").title) == (["1", "2", "Typed here"], "Mine")
    assert "3" in texts(app, "c", all_branches=True)


def test_a_deleted_session_can_be_imported_again(app, file_of):
    path = file_of([chatgpt("c", "1", "2")])
    app.data.import_(path)
    app.sessions.clear("c")
    assert (app.data.import_(path).added, texts(app, "c")) == (1, ["1", "2"])


def test_sessions_are_listed_by_their_own_dates_and_are_searchable(app, file_of):
    chats = [chatgpt(f"c{day}", f"word{day}", start=day * 86_400) for day in (3, 1, 2)]
    app.data.import_(file_of(chats))
    assert [each.id for each in app.sessions.list()] == ["c3", "c2", "c1"]
    assert app.sessions.search("word2")[0].session_id == "c2"


def test_an_interrupted_import_is_finished_by_the_next(app, file_of):
    def interrupt(*_):
        raise KeyboardInterrupt

    path = file_of([chatgpt(id, "1", "2") for id in "abc"])
    with pytest.raises(KeyboardInterrupt):
        app.data.import_(path, progress=interrupt)
    report = app.data.import_(path)
    assert (report.added, report.unchanged, report.messages) == (2, 1, 4)


def test_a_thread_deeper_than_pythons_stack_is_one_change(app, file_of):
    heard = []
    app.sessions.subscribe(heard.append)
    app.data.import_(file_of([chatgpt("c", *map(str, range(3000)))]))
    assert texts(app, "c") == list(map(str, range(3000)))
    assert len(heard) == 2  # its messages, and its place in the list


def test_an_import_syncs_and_is_then_no_news_to_the_other_device(app, other, server, file_of):
    chat = chatgpt("c", "1", "2", title="Title")
    chat["mapping"]["again"] = node("n1", "assistant", "Again", 9)
    path, token = file_of([chat]), server.add_user("importer")
    app.data.import_(path)
    for device in (app, other):
        device.login(server.url, token)
        device.sync.now()
    assert other.sessions.list() == app.sessions.list()
    assert other.session("c").messages(True) == app.session("c").messages(True)
    assert texts(other, "c") == ["1", "2"]
    assert (other.data.import_(path).unchanged, ops(other)) == (1, 0)


def test_two_devices_that_import_before_syncing_agree_on_the_thread(app, other, server, file_of):
    path, token = file_of([chatgpt("c", "1", "2")]), server.add_user("twice")
    for device in (app, other):
        device.data.import_(path)
        device.login(server.url, token)
        device.sync.now()
    app.sync.now()
    assert app.data.import_(file_of([chatgpt("c", "1", "2", "3")])).messages == 1
    app.sync.now()
    other.sync.now()
    assert texts(app, "c") == texts(other, "c") == ["1", "2", "3"]
