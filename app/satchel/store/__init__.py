"""The device's SQLite store: transactions, ops, events and migrations. It knows no chat."""

from satchel.store.erasures import Erasure
from satchel.store.ops import Applier, Chore, NewOp, OpKind, ParsedOp
from satchel.store.store import Lull, OutboxGrew, RowsChanged, Store, Transaction

__all__ = [
    "Applier",
    "Chore",
    "Erasure",
    "Lull",
    "NewOp",
    "OpKind",
    "OutboxGrew",
    "ParsedOp",
    "RowsChanged",
    "Store",
    "Transaction",
]
