"""The server's end of the memory stick: it makes kits, and answers packs."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path

from sqlalchemy import Engine

from satchel.base.errors import InvalidInput
from satchel.base.limits import check_name
from satchel.base.places import as_path
from satchel.hub.card import own_hub
from satchel.server.accounts import Accounts, lookalikes
from satchel.server.tables import Token
from satchel.transfer.packs import files, kits
from satchel.transfer.packs.results import AnsweredPack, AnswerReport, Kit, UnansweredPack
from satchel_models.files.staging import Progress, ignore
from satchel_sync import SyncError
from satchel_sync.errors import BadPack
from satchel_sync.packs.records import Outbound
from satchel_sync.packs.sealed import (
    PackHeader,
    PackKind,
    PackReader,
    PackWriter,
    is_pack,
    key_name,
    read_header,
)
from satchel_sync.server import Log
from satchel_sync.server.packs import Visit

AnyPath = str | os.PathLike[str]

_NO_EMBEDDER = "This computer has no embedding model to add, so the laptop will search by words."
_DIVERGED = (
    "This server has lost changes that the laptop has. Its next pack brings them back, with "
    "whatever this one could not deliver."
)


class Depot:
    """Lasts for one command."""

    def __init__(self, engine: Engine, home: Path) -> None:
        self._accounts = Accounts(engine)
        self._log = Log(engine)
        self._home = home

    def kit(
        self, name: str, given: AnyPath, models: Sequence[str], progress: Progress | None = None
    ) -> Kit:
        path, hub = as_path(given), own_hub(self._home)
        chosen, code = kits.choose_models(models), kits.new_code()
        manifests = [model.manifest for model in chosen]
        # The file comes first, so that a mistyped path makes no account.
        with ExitStack() as undo:
            with files.writing(path, self._home) as file:
                token = self._accounts.issue(check_name("account", name), "kit")
                undo.callback(self._revoke, token)
                account = self._accounts.find(name)
                label = kits.KitLabel(
                    account=account,
                    server_id=self._log.server_id(account),
                    token=token,
                    hub=hub,
                    models=manifests,
                )
                visit = Visit(self._log, account)
                writer = PackWriter(file, PackKind.KIT, kits.code_secret(code))
                writer.records([label])
                writer.records(visit.answer())
                kits.write_models(writer, chosen, progress or ignore)
                size = writer.finish()
            undo.pop_all()
        is_new = len(self._accounts.tokens(account)) == 1
        alike = lookalikes(account, self._accounts.names()) if is_new else []
        notices = [f"{other} is a different account, since letter case counts." for other in alike]
        if chosen and all(each.kind == "chat" for each in manifests):
            notices.append(_NO_EMBEDDER)
        return Kit(
            path=path,
            account=account,
            new_account=is_new,
            code=code,
            courses=[grant.stream for grant in visit.grants if grant.access == "read"],
            models=[each.name for each in manifests],
            size=size,
            notice=" ".join(notices) or None,
        )

    def answer(self, given: Sequence[AnyPath], folder: AnyPath) -> AnswerReport:
        """A pack that cannot be answered is reported, and holds up no other."""
        report, paths, out = AnswerReport(), [as_path(each) for each in given], as_path(folder)
        if not (packs := list(dict.fromkeys(_packs_in(paths, report)))):
            raise InvalidInput(
                f"There is no pack to answer{f' in {paths[0]}' if len(paths) == 1 else ''}. "
                "A learner makes one with `satchel pack FILE`."
            )
        try:
            out.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InvalidInput(f"Cannot make the folder {out}: {error.strerror}.") from None
        for pack in packs:
            try:
                report.answered.append(self._answer(pack, out / pack.name, report.answered))
            except (SyncError, InvalidInput) as error:
                report.refused.append(UnansweredPack(pack, str(error)))
        return report

    def _answer(self, pack: Path, target: Path, earlier: Sequence[AnsweredPack]) -> AnsweredPack:
        with files.reading(pack) as file:
            header = read_header(file)
            if header.kind != PackKind.WORK:
                raise BadPack(files.PURPOSES[header.kind])
            token = self._token_of(header)
            secret, visit = bytes.fromhex(token.digest), Visit(self._log, token.account)
            reader = PackReader(file, secret)
            _check_vacant(target, header, earlier)
            visit.push(reader.records(Outbound))
        self._accounts.note_use(token)
        with files.writing(target, self._home) as file:
            writer = PackWriter(file, PackKind.ANSWER, secret)
            writer.records(visit.answer())
            writer.finish()
        return AnsweredPack(
            pack=pack,
            path=target,
            account=token.account,
            accepted=visit.verdicts["accepted"],
            repeated=visit.verdicts["duplicate"],
            rejected=visit.verdicts["rejected"],
            notice=_DIVERGED if visit.diverged else None,
        )

    def _revoke(self, token: str) -> None:
        self._accounts.revoke(self._tokens[key_name(files.secret_of(token))].id)

    @cached_property
    def _tokens(self) -> dict[bytes, Token]:
        return {key_name(bytes.fromhex(each.digest)): each for each in self._accounts.tokens()}

    def _token_of(self, header: PackHeader) -> Token:
        if not (token := self._tokens.get(header.key_name)):
            raise BadPack(
                "It is for another server, or an account that was removed. If this server's "
                "database was lost, give its laptop a new kit, and have it pack again."
            )
        if token.revoked_at:
            raise BadPack(
                f"It is from {token.account}, whose token {token.id} is revoked. To let the laptop "
                "in again, give it a new kit, and have it pack again."
            )
        return token


def _packs_in(paths: Sequence[Path], report: AnswerReport) -> Iterator[Path]:
    """Files as they are named, and from a folder those that are on their way to the server."""
    for path in paths:
        try:
            inside = sorted(each for each in path.iterdir() if not each.name.startswith("."))
        except OSError:  # reading it says why, unless it is a file
            yield path
            continue
        for each in inside:
            if reason := _why_not_work(each):
                report.skipped.append(UnansweredPack(each, reason))
            else:
                yield each


def _why_not_work(path: Path) -> str | None:
    """None for a damaged pack too, which must be refused aloud."""
    if path.is_dir():
        return "It is a folder. Name it too, if it holds packs."
    with suppress(BadPack), files.reading(path) as file:
        if not (is_pack(file) or path.suffix.lower() == files.SUFFIX):
            return "It is not a pack."
        if (kind := read_header(file).kind) != PackKind.WORK:
            return files.PURPOSES[kind]
    return None


def _check_vacant(target: Path, answered: PackHeader, earlier: Sequence[AnsweredPack]) -> None:
    """An answer replaces only its own pack, or an answer of another day."""
    if not target.exists():
        return
    if twin := next((each for each in earlier if target.samefile(each.path)), None):
        raise InvalidInput(f"Its answer would replace that to {twin.pack}. Rename one of the two.")
    with suppress(BadPack), files.reading(target) as file:
        if (header := read_header(file)) == answered or header.kind == PackKind.ANSWER:
            return
    raise InvalidInput(
        f"Its answer would replace {target}, which is another file. Move that, or choose "
        "another folder."
    )
