"""An offline-first chat backend. What this module exports is the whole public Python surface."""

from importlib import import_module

TYPE_CHECKING = False  # spares the command line the import of `typing`

if TYPE_CHECKING:
    from satchel.client.app import Satchel, Status
    from satchel.prompt.material import Chunk, MaterialSource
    from satchel.chat.reply import Context, ContextReport, Event, Reply
    from satchel.client.chat import Chat
    from satchel.chat.stream import ReplyStream
    from satchel.transfer import ExportReport, Finding, ImportReport, Skipped, diagnose
    from satchel.base.errors import (
        BackendError,
        ConfigError,
        InputTooLarge,
        InvalidInput,
        NotFound,
        NotPermitted,
        SatchelError,
        SignInError,
        StoreError,
        StoreTooNew,
    )
    from satchel.memory import Edge, Fact, Memory, Recalled, Remembered
    from satchel.client.models import Download
    from satchel.store.records import Change, Message, SessionInfo
    from satchel.tutor.courses.records import Course
    from satchel.documents import UnreadableFile
    from satchel.tutor.grading import Grade
    from satchel.tutor.mastery import Attempt
    from satchel.tutor.progress import StepProgress, TopicProgress
    from satchel.tutor.topics import AddReport, RefusedFile, Source, Topic
    from satchel_models.files import ModelEntry
    from satchel_sync import OutboxEntry, SyncStatus

__all__ = [
    "AddReport",
    "Attempt",
    "BackendError",
    "Change",
    "Chat",
    "Chunk",
    "ConfigError",
    "Context",
    "ContextReport",
    "Course",
    "Download",
    "Edge",
    "Event",
    "ExportReport",
    "Fact",
    "Finding",
    "Grade",
    "ImportReport",
    "InputTooLarge",
    "InvalidInput",
    "MaterialSource",
    "Memory",
    "Message",
    "ModelEntry",
    "NotFound",
    "NotPermitted",
    "OutboxEntry",
    "Recalled",
    "RefusedFile",
    "Remembered",
    "Reply",
    "ReplyStream",
    "Satchel",
    "SatchelError",
    "SessionInfo",
    "SignInError",
    "Skipped",
    "Source",
    "Status",
    "StepProgress",
    "StoreError",
    "StoreTooNew",
    "SyncStatus",
    "Topic",
    "TopicProgress",
    "UnreadableFile",
    "diagnose",
]

# Searched in this order on first use, so that `satchel --help` loads none of them.
_HOMES = (
    "satchel.base.errors",
    "satchel.client.app",
    "satchel.chat.reply",
    "satchel.chat.stream",
    "satchel.store.records",
    "satchel.transfer",
    "satchel.memory",
    "satchel.client.models",
    "satchel.tutor.courses.records",
    "satchel.documents",
    "satchel.tutor.progress",
    "satchel.tutor.topics",
    "satchel_models.files",
    "satchel_sync",
)


def __getattr__(name: str) -> object:
    for home in _HOMES if name in __all__ else ():
        if hasattr(module := import_module(home), name):
            globals()[name] = getattr(module, name)
            return globals()[name]
    raise AttributeError(f"module 'satchel' has no attribute {name!r}")
