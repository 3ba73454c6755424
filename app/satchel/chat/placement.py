"""Keeping a session's rows as `weave` would have them, mostly without weaving it all again."""

from collections.abc import Sequence
from typing import Any

from satchel.chat.payloads import MessagePayload
from satchel.chat.queries.tree import Descendant, Placed, Tree
from satchel.chat.weave import ROOT, Move, Spot, Weave, Weft, below
from satchel.store import ParsedOp

_START = Placed(ROOT, -1, Spot(depth=-1))

MessageOp = ParsedOp[MessagePayload]


def add(tree: Tree, ops: Sequence[MessageOp]) -> int | None:
    """Put each under its origin. Returns where the thread now ends, or None if it needs weaving.

    Call it before the session's row has heard of them.
    """
    added: dict[str, Placed] = {}
    older: dict[str | None, Placed | None] = {None: _START}  # the origins that were here before
    under: dict[str | None, list[MessagePayload]] = {}
    rows = []
    for op in ops:
        origin_id = op.payload.get("parent")
        if origin_id and origin_id not in added and origin_id not in older:
            older[origin_id] = tree.find(origin_id)
        origin = added.get(origin_id or "") or older[origin_id]
        if origin and origin.written_depth >= op.payload["depth"]:
            origin = None  # so that no damage makes a loop
            older[op.id] = None
        place = below(origin.number, origin.place) if origin else Spot(weft=Weft.JOINED)
        added[op.id] = Placed(op.position, op.payload["depth"], place)
        under.setdefault(origin_id, []).append(op.payload)
        rows.append(_row(op, origin, place))

    last = max(ops, key=lambda op: (not op.payload.get("aside"), op.counter, op.id))
    is_plain = (
        not last.payload.get("aside")
        and last.id not in under
        and (last.counter, last.id) > tree.last_move().rank
        and all(len(under[id]) == 1 for id in under.keys() & added.keys())
        and _take_plainly(tree, older, under)
    )
    tree.add(rows)
    return last.position if is_plain else None


def reweave(tree: Tree, former: Move | None = None) -> None:
    """Another version that is open here stays so, unless the leaf has moved since `former`."""
    before, move = tree.strands(), tree.last_move()
    weave = Weave(before, move)
    woven = weave.places
    tree.move({s.number: woven[s.number] for s, was in before.items() if woven[s.number] != was})
    viewing = tree.viewing() if former in (None, move) else None
    tree.end_at(weave.end, weave.end_from(viewing) if viewing in woven and viewing else None)


def end_through(tree: Tree, id: str, *, as_left: bool) -> str:
    """The end of the newest branch under a message; `as_left`, of the one last open here."""
    if not (known := tree.find(id)):
        return id  # shared, in a session that is local-only here
    branch = _subtree(tree.under(known.place.depth), known.number)
    if as_left:
        branch = _subtree(branch, max(branch, key=lambda m: max(m.counter, m.looked)).number)
    # The newest message need not be an end, since a run that was woven in after it may be older.
    while len(branch) > 1:
        branch = _subtree(branch, max(branch[1:], key=lambda m: (m.counter, m.id)).number)
    return branch[0].id


def _subtree(messages: Sequence[Descendant], top: int) -> list[Descendant]:
    inside = {top}
    for each in messages:
        if each.parent in inside:
            inside.add(each.number)
    return [each for each in messages if each.number in inside]


def _take_plainly(
    tree: Tree, origins: dict[str | None, Placed | None], under: dict[str | None, list[Any]]
) -> bool:
    """Whether these new messages start no second run, and change no choice between versions."""
    deepest, awaiting = tree.deepest_woven()
    for id, origin in origins.items():
        if id is None and id not in under:
            continue
        if awaiting or origin is None or len(under[id]) > 1:
            return False
        if deepest is not None and not (
            origin.place.depth >= deepest
            and origin.place.weft < Weft.SPARE
            and tree.leads_to_end(origin)
        ):
            return False
        [new] = under[id]
        if siblings := tree.following(id, origin.place.depth + 1):
            runs = {each.id if each.follows else each.beside for each in siblings}
            if new.get("follows") or new.get("twin") or new.get("beside") not in {None, *runs}:
                return False
    return True


def _row(op: MessageOp, origin: Placed | None, place: Spot) -> tuple[Any, ...]:
    body = op.payload
    content = body.get("content", "")
    size = len(content) if content.isascii() else len(content.encode(errors="surrogatepass"))
    return (
        *(op.position, body["session"], op.local_only, not op.pulled, op.counter, body["role"]),
        *(size, body["depth"], *((origin.number, None) if origin else (None, body.get("parent")))),
        *(body.get("follows", False), body.get("beside"), body.get("twin"), "reply" in body),
        *(body.get("asks", False), body.get("aside", False), *place),
    )
