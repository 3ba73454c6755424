"""`satchel pack` and `unpack`, and the server's `kit` and `answer`."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING

from satchel import StoreError
from satchel.cli.arguments import Commands, FileNames, command, open_app
from satchel.cli.data import progress_bar
from satchel.cli.output import counted, print_json, print_outcome, say
from satchel.cli.stdin import is_typed

if TYPE_CHECKING:
    from sqlalchemy import Engine

    from satchel.server.packs import Depot
    from satchel.transfer.packs.results import AnsweredPack

    Database = Callable[[Namespace], AbstractContextManager[Engine]]


def register(commands: Commands) -> None:
    summary = "write this device's work to a file, to carry to the server"
    command(commands, "pack", _pack, summary, json=True).add_argument("file")
    unpack = command(commands, "unpack", _unpack, "open the server's answer, or a kit", json=True)
    unpack.add_argument("file")
    unpack.add_argument("--code", help="of a kit; asked for if left out")


def register_on_server(verb: Callable[..., ArgumentParser], database: Database) -> None:
    summary = "write what sets up a laptop that is never online, and print its code"
    kit = verb("kit", partial(_kit, database), summary, json=True)
    kit.add_argument("name", help="of an account, which is made if it is new")
    kit.add_argument("file")
    kit.add_argument(
        "--model",
        action="append",
        default=[],
        metavar="NAME",
        help="add this model, and the embedding model; may be repeated",
    )
    summary = "take in packs, and write the answer to each"
    answer = verb("answer", partial(_answer, database), summary, json=True)
    answer.add_argument(
        "packs", nargs="+", action=FileNames, metavar="PACK", help="or a folder of them"
    )
    answer.add_argument(
        "--out", required=True, metavar="FOLDER", help="may be the packs' own folder"
    )


def _pack(args: Namespace) -> None:
    with open_app(args) as app:
        packed = app.packs.make(args.file)
    notice = (
        f"Packed {counted(packed.changes, 'change')} of {packed.account} in {packed.path}. "
        "Take it to the server, and open the answer with `satchel unpack`."
    )
    print_outcome(args, packed, notice)


def _unpack(args: Namespace) -> None:
    code = args.code or _ask_for_code(args.file)
    with open_app(args, allow_closed=True) as app:
        with progress_bar() as progress:
            opened = app.packs.open(args.file, code, progress=progress)
        with suppress(StoreError):  # on a full disk, the outcome is still worth telling
            app.wait_indexed(vectors=False)
    lines = [
        f"Signed in as {opened.account}." if opened.kit else "",
        opened.notice or f"Received {counted(opened.received, 'change')}.",
        _listed("Courses", opened.courses),
        _listed("Models installed", opened.models),
        f"For the next pack: {counted(opened.pending, 'change')}." if opened.pending else "",
        f"The server rejected {opened.parked:,}: see `satchel outbox list`." * bool(opened.parked),
    ]
    print_outcome(args, opened, " ".join(filter(None, lines)))


def _ask_for_code(path: str) -> str | None:
    from satchel.base.places import as_path
    from satchel.transfer.packs import files

    if not (is_typed() and files.is_kit(as_path(path))):
        return None
    say("The kit's code: ", end="")
    return sys.stdin.readline()


def _kit(database: Database, args: Namespace) -> None:
    with _depot(database, args) as depot, progress_bar() as progress:
        kit = depot.kit(args.name, args.file, args.model, progress)
    if args.json:
        print_json(kit)
        return
    lines = [
        f"Made the new account {kit.account}." if kit.new_account else "",
        f"Wrote {kit.account}'s kit to {kit.path}.",
        _listed("Courses", kit.courses)
        or "It holds no course: enrol them, and make it again or answer their first pack.",
        _listed("Models", kit.models),
        kit.notice,
        "Keep its code apart from the stick. It is shown only this once:",
    ]
    say(" ".join(filter(None, lines)))
    print(kit.code)


def _answer(database: Database, args: Namespace) -> int:
    with _depot(database, args) as depot:
        report = depot.answer(args.packs, args.out)
    if args.json:
        print_json(report)
    else:
        for each in report.answered:
            say(f"Answered {each.pack} from {each.account}: {_taken(each)}")
        for other in report.skipped:
            say(f"Skipped {other.pack}. {other.reason}")
    for bad in report.refused:
        say(f"satchel: Cannot answer {bad.pack}. {bad.reason}")
    return 1 if report.refused else 0


def _taken(pack: AnsweredPack) -> str:
    counts = [
        counted(pack.accepted, "new change"),
        f"{pack.repeated:,} that the server already had" if pack.repeated else "",
        f"{pack.rejected:,} rejected" if pack.rejected else "",
    ]
    return f"{', '.join(filter(None, counts))}. {pack.notice or ''}".rstrip()


def _listed(heading: str, names: list[str]) -> str:
    return f"{heading}: {', '.join(names)}." if names else ""


@contextmanager
def _depot(database: Database, args: Namespace) -> Iterator[Depot]:
    from satchel.base.places import home_dir
    from satchel.server.packs import Depot

    with database(args) as engine:
        yield Depot(engine, home_dir(args.home))
