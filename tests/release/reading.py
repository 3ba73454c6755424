"""All that the public API shows of a store, and comparing that with what a release saw."""

import json
from datetime import datetime
from types import SimpleNamespace as Record

FOREVER = ("--days", "36500")


def contents(app):
    """Sessions, topics, progress and memories."""
    listed = app.sessions.list()
    return Record(
        order=[info.id for info in listed],
        sessions={info.id: _session(app, info) for info in sorted(listed, key=lambda i: i.id)},
        topics={
            topic.name: Record(info=topic, chunks=app.topics.chunks(topic.name))
            for topic in app.topics.list()
        },
        published=app.topics.published(),
        progress={each.topic: _progress(app, each) for each in app.progress.list()},
        memories={
            each.db: Record(info=each, **vars(memory(app.memory.named(each.db))))
            for each in app.memory.workspace_list()
        },
    )


def memory(reader):
    records = [Record(**each) for each in reader.export(history=True)]
    return Record(
        facts=[reader.show(each.id) for each in records if each.kind == "fact"],
        edges=[each for each in records if each.kind == "edge"],
        forgotten=reader.verify().forgotten,
    )


def unsent(app):
    status = app.status()
    ops = [[entry.id, entry.kind] for entry in app.sync.outbox(1000)]
    return Record(queued=status.queued, pending=status.pending, parked=status.parked, ops=ops)


def threads(app):
    """Without ids and times, which a reply gets only when it is recovered."""
    return {
        info.id: [[m.role, m.content, m.status] for m in app.session(info.id).messages()]
        for info in app.sessions.list()
    }


def server_listings(driver, db):
    def listing(*args):
        done = driver.run("server", *args, "--json", "--db", db)
        assert done.status == 0, done.err
        return [Record(**row) for row in json.loads(done.out)]

    return Record(
        tokens=listing("tokens"),
        courses=listing("courses"),
        usage=listing("usage", *FOREVER),
        audit=listing("audit", *FOREVER),
    )


def _session(app, info):
    chat = app.session(info.id)
    tree = chat.messages(all_branches=True)
    return Record(
        info=info,
        tree=tree,
        thread=[message.id for message in chat.messages()],
        loaded=app.sessions.load(info.id),
        branches=[message.id for message in chat.branches()],
        citations={m.id: [chunk.text for chunk in chat.citations(m)] for m in tree if m.chunk_ids},
        delivery=chat.delivery(),
        checkpoints=chat.checkpoints(),
        pins=chat.pins(),
        metadata=chat.metadata(),
        strategy=chat.memory_strategy(),
        summary=chat.summary(),
        gaps=chat.prerequisite_gaps(),
    )


def _progress(app, found):
    """Without the dates of reviews, which follow from the clock and from FSRS's parameters."""
    return Record(
        mastery=found.mastery,
        current_step=found.current_step,
        gaps=found.gaps,
        steps=[[s.step, s.mastery, s.attempts, s.due_at is not None] for s in found.steps],
        attempts=app.progress.attempts(found.topic),
    )


def plain(value, like=None):
    """As JSON values. A record keeps only the fields of `like`, so it is free to gain others.

    Lists and dicts stay whole, so a deleted thing that comes back is still noticed.
    """
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, list | tuple):
        model = like if isinstance(like, list) and like else [None]
        return [plain(each, model[min(n, len(model) - 1)]) for n, each in enumerate(value)]
    model = like if isinstance(like, dict) else {}
    if isinstance(value, dict):
        return {key: plain(each, model.get(key)) for key, each in value.items()}
    names = model or getattr(value, "__dict__", {})
    return {name: plain(getattr(value, name), model.get(name)) for name in names}


def check(found, expected):
    differences = list(_differences(plain(found, expected), expected, ""))
    assert not differences, "\n".join(["The release saw something else:", *differences])


def _differences(found, expected, place):
    if isinstance(found, list) and isinstance(expected, list):
        found, expected = dict(enumerate(found)), dict(enumerate(expected))
    if isinstance(found, dict) and isinstance(expected, dict):
        for key in expected | found:
            pair = found.get(key, "<absent>"), expected.get(key, "<absent>")
            yield from _differences(*pair, f"{place}/{key}")
    elif found != expected:
        yield f"{place} was {expected!a:.200}, and is {found!a:.200}"


def after_import(found):
    """Plain `contents`, with places for the ids that an import makes afresh, and in no order."""
    ids = [m["id"] for session in found["sessions"].values() for m in session["tree"]]
    ids += [attempt["id"] for topic in found["progress"].values() for attempt in topic["attempts"]]
    ids += [fact["uid"] for each in found["memories"].values() for fact in each["facts"]]
    text = json.dumps(found | {"order": sorted(found["order"])})
    for place, id in enumerate(ids):
        text = text.replace(json.dumps(id), f'"#{place}"')
    return json.loads(text)
