"""An offline-first chat backend. What this module exports is the whole public Python surface."""

from importlib import import_module

TYPE_CHECKING = False  # spares the command line the import of `typing`

if TYPE_CHECKING:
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
        StoreLocked,
        StoreTooNew,
        WrongPassphrase,
    )
    from satchel.base.model_names import Serving
    from satchel.chat.records import Change, Message
    from satchel.chat.reply import ContextReport, Event, Reply, ReplyStream
    from satchel.chat.study import Grade, Mark, Question
    from satchel.client.accounts import AccountInfo
    from satchel.client.app import Satchel, Status
    from satchel.client.awaitable import AsyncChat, AsyncReplyStream, AsyncSatchel
    from satchel.client.chat import Chat
    from satchel.client.hub import HubInfo, Invitation
    from satchel.client.locking import LockStatus
    from satchel.client.models import Download, Embeddings
    from satchel.client.progress import TopicProgress
    from satchel.client.quiz import QuizReport
    from satchel.client.sessions import SessionHit, SessionInfo
    from satchel.documents import UnreadableFile
    from satchel.memory import Edge, Fact, Memory, Recalled, Remembered
    from satchel.prompt.budget import Context
    from satchel.prompt.material import Chunk, MaterialSource
    from satchel.transfer import ExportReport, Finding, ImportReport, Skipped, diagnose
    from satchel.transfer.packs.results import AnswerReport, Kit, Packed, Unpacked
    from satchel.tutor.gradebook import StepProgress
    from satchel.tutor.mastery import Attempt
    from satchel.tutor.records import (
        AddReport,
        Course,
        FileWarning,
        RefusedFile,
        SkippedQuestion,
        Source,
        Topic,
    )
    from satchel.tutor.reports.records import (
        ClassReport,
        CommonGap,
        LearnerReport,
        MissedQuestion,
        SharedAnswer,
        SharedProgress,
        StepMastery,
    )
    from satchel.tutor.steps import Step
    from satchel_models.files import ModelEntry
    from satchel_sync import OutboxEntry, SyncStatus

__all__ = [
    "AccountInfo",
    "AddReport",
    "AnswerReport",
    "AsyncChat",
    "AsyncReplyStream",
    "AsyncSatchel",
    "Attempt",
    "BackendError",
    "Change",
    "Chat",
    "Chunk",
    "ClassReport",
    "CommonGap",
    "ConfigError",
    "Context",
    "ContextReport",
    "Course",
    "Download",
    "Edge",
    "Embeddings",
    "Event",
    "ExportReport",
    "Fact",
    "FileWarning",
    "Finding",
    "Grade",
    "HubInfo",
    "ImportReport",
    "InputTooLarge",
    "InvalidInput",
    "Invitation",
    "Kit",
    "LearnerReport",
    "LockStatus",
    "Mark",
    "MaterialSource",
    "Memory",
    "Message",
    "MissedQuestion",
    "ModelEntry",
    "NotFound",
    "NotPermitted",
    "OutboxEntry",
    "Packed",
    "Question",
    "QuizReport",
    "Recalled",
    "RefusedFile",
    "Remembered",
    "Reply",
    "ReplyStream",
    "Satchel",
    "SatchelError",
    "Serving",
    "SessionHit",
    "SessionInfo",
    "SharedAnswer",
    "SharedProgress",
    "SignInError",
    "Skipped",
    "SkippedQuestion",
    "Source",
    "Status",
    "Step",
    "StepMastery",
    "StepProgress",
    "StoreError",
    "StoreLocked",
    "StoreTooNew",
    "SyncStatus",
    "Topic",
    "TopicProgress",
    "Unpacked",
    "UnreadableFile",
    "WrongPassphrase",
    "diagnose",
]

# Searched in this order on first use, so that `satchel --help` loads none of them.
_HOMES = (
    "base.errors",
    "client.app",
    "client.accounts",
    "client.chat",
    "client.hub",
    "client.models",
    "client.progress",
    "client.quiz",
    "client.sessions",
    "client.sync",
    "client.topics",
    "chat.reply",
    "documents",
    "memory",
    "transfer",
    "transfer.packs.results",
    "tutor.records",
    "tutor.reports.records",
    "client.awaitable",
)


def __getattr__(name: str) -> object:
    for home in _HOMES if name in __all__ else ():
        if hasattr(module := import_module(f"satchel.{home}"), name):
            globals()[name] = getattr(module, name)
            return globals()[name]
    raise AttributeError(f"module 'satchel' has no attribute {name!r}")
