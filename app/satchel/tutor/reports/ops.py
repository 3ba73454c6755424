"""The kinds of op on a course's private streams. They reach one tally, and no other row."""

from collections.abc import Collection, Sequence
from typing import Any

from satchel.store import Applier, ParsedOp, Transaction
from satchel.tutor.records import StudyChanged
from satchel.tutor.reports import queries, sheets
from satchel.tutor.reports.payloads import GapPayload, ReportPayload, RulingPayload, moment
from satchel.tutor.reports.tallies import tally
from satchel_sync import split_private
from satchel_sync.replica import is_writable


def _add(transaction: Transaction, ops: Sequence[ParsedOp[Any]]) -> None:
    for stream in {op.namespace for op in ops}:
        _renew(transaction, stream or "")


def _erase(transaction: Transaction, scopes: Sequence[str]) -> None:
    """The store has put each scope behind its stream's name, and has yet to blank its ops."""
    split = [scope.rpartition(" ") for scope in scopes]
    for stream in {stream for stream, _, _ in split}:
        _renew(transaction, stream, erased={scope for _, _, scope in split})


def _renew(transaction: Transaction, stream: str, erased: Collection[str] = ()) -> None:
    if not (private := split_private(stream)):
        return
    transaction.announce(StudyChanged())
    if private.way == "up" and not is_writable(conn := transaction.conn, stream):
        held = transaction.replica.shared_ops(conn, stream)
        sheet = sheets.read_sheet(op for op in held if op.scope not in erased)
        queries.put_tally(conn, private, tally(sheet, moment()) if sheet.spells else None)


REPORTS = Applier(_erase, namespace=str, private=True)
REPORT = REPORTS.declare(sheets.REPORT_KIND, ReportPayload, _add)
GAP = REPORTS.declare(sheets.GAP_KIND, GapPayload, _add)
RULING = REPORTS.declare(sheets.RULING_KIND, RulingPayload, _add)
