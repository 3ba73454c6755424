"""The verbs by name, with JSON arguments: what `satchel memory` and `satchel mcp` share."""

from collections.abc import Mapping
from importlib.metadata import version
from typing import Any, Literal, NamedTuple

from satchel.base.catalogue import catalogue
from satchel.base.errors import InvalidInput, NotFound
from satchel.memory import inputs, wording
from satchel.memory.bank import MODES
from satchel.memory.memory import Memory

Mode = Literal["--read-only", "--workspace", None]

_FACT = ("entity", "tags", "links", "metadata", "valid_from")
_RECALL = ("query", "tags", "entities", "as_of", "range", "k", "closed", "token_budget")


class Verb(NamedTuple):
    effect: Literal["reads", "adds", "erases", "informs"]  # the last concerns no one memory
    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    needs: Mode = None

    @property
    def writes(self) -> bool:
        return self.effect in ("adds", "erases")


VERBS = {
    "remember": Verb("adds", ("text",), (*_FACT, "local_only")),
    "recall": Verb("reads", (), _RECALL),
    "revise": Verb("adds", ("id", "text"), _FACT),
    "forget": Verb("erases", ("id",)),
    "link": Verb("adds", ("src", "rel", "dst")),
    "unlink": Verb("adds", ("src", "rel", "dst")),
    "show": Verb("reads", ("id",)),
    "export": Verb("reads", (), ("history",)),
    "import": Verb("adds", ("data",)),
    "maintain": Verb("erases", (), ("mode",)),
    "checkpoint": Verb("adds"),
    "verify": Verb("reads"),
    "stats": Verb("reads"),
    "version": Verb("informs"),
    "about": Verb("informs"),
    "settings_help": Verb("informs"),
    "generation": Verb("informs", needs="--read-only"),
    "refresh": Verb("informs", needs="--read-only"),
    "workspace_list": Verb("informs", needs="--workspace"),
    "workspace_find": Verb("informs", ("query",), ("k",), needs="--workspace"),
    "workspace_describe": Verb("adds", ("description",), ("tags", "owner"), needs="--workspace"),
}


def offered(mode: Mode) -> dict[str, Verb]:
    """The verbs of a mode, with the arguments that they take in it."""
    return {
        name: verb._replace(optional=(*verb.optional, "db"))
        if mode == "--workspace" and verb.effect != "informs"
        else verb
        for name, verb in VERBS.items()
        if verb.needs in (None, mode) and not (mode == "--read-only" and verb.writes)
    }


class Verbs:
    """`memory` is the default. With `workspace`, the argument `db` may name another."""

    def __init__(self, memory: Memory, *, read_only: bool, workspace: bool) -> None:
        if read_only and workspace:
            raise InvalidInput("--workspace cannot go with --read-only. Choose one.")
        self._memory = memory
        self._snapshot = memory.snapshot() if read_only else None
        self._mode: Mode = "--read-only" if read_only else "--workspace" if workspace else None

    def offered(self) -> dict[str, Verb]:
        return offered(self._mode)

    def call(self, name: str, arguments: Mapping[str, Any]) -> object:
        given = {key: value for key, value in arguments.items() if value is not None}
        self._check(name, given)
        memory = self._choose(name, given.pop("db", None))
        match name:
            case "forget":
                return {"id": given["id"], "forgotten": memory.forget(**given)}
            case "link":
                return {**given, "opened": memory.link(**given)}
            case "unlink":
                return {**given, "closed": memory.unlink(**given)}
            case "import":
                return memory.import_(**given)
            case "checkpoint":
                return {"generation": memory.checkpoint()}
            case "verify":
                return {"ok": True, "facts": (self._snapshot or memory).verify().facts}
            case "version":
                return {"version": version("satchel")}
            case "about":
                return {"about": wording.ABOUT}
            case "settings_help":
                return catalogue()
            case "generation" if self._snapshot:
                return {"generation": self._snapshot.generation}
            case "refresh" if self._snapshot:
                moved = self._snapshot.refresh()
                return {"generation": self._snapshot.generation, "refreshed": moved}
            case "workspace_describe":
                memory.describe(**given)
                return {"db": memory.name, **given}
        return getattr(self._snapshot or memory, name)(**given)

    def _check(self, name: str, given: Mapping[str, object]) -> None:
        if name not in VERBS:
            raise InvalidInput(f"There is no verb {name!a}. Use {', '.join(self.offered())}.")
        if self._snapshot and VERBS[name].writes:
            raise InvalidInput(f"{name} writes, and this memory is open with --read-only.")
        if not (verb := self.offered().get(name)):
            raise InvalidInput(f"{name} needs {VERBS[name].needs}.")
        taken = (*verb.required, *verb.optional)
        for key in given:
            if key not in taken:
                fix = f"It takes {', '.join(taken) or 'nothing'}."
                hint = " Named memories need --workspace." if key == "db" else ""
                raise InvalidInput(f"{name} has no argument {key!a}. {fix}{hint}")
        if missing := [key for key in verb.required if key not in given]:
            raise InvalidInput(f"{name} needs {' and '.join(missing)}.")

    def _choose(self, verb: str, db: str | None) -> Memory:
        """Reading a mistyped name must not pass for an empty memory."""
        if db is None:
            return self._memory
        memory = self._memory.named(db)
        if VERBS[verb].effect != "adds" and not memory.exists():
            raise NotFound(f"db names no memory: {db}. See workspace_list.")
        return memory


_STRING = {"type": "string"}
_INTEGER = {"type": "integer"}
_BOOLEAN = {"type": "boolean"}
_LINK = {
    "type": "object",
    "properties": {"rel": _STRING, "entity": _STRING},
    "required": ["rel", "entity"],
}
# These only describe. The library checks, so that every face refuses in the same words.
_NOT_STRINGS: dict[str, Mapping[str, Any]] = {
    "tags": {"type": "array", "items": _STRING, "maxItems": inputs.MAX_TAGS},
    "links": {"type": "array", "items": _LINK, "maxItems": inputs.MAX_LINKS},
    "metadata": {"type": "object", "additionalProperties": _STRING},
    "entities": {"type": "array", "items": _STRING, "maxItems": inputs.MAX_ANCHORS},
    "range": {"type": "array", "items": _INTEGER, "minItems": 2, "maxItems": 2},
    "k": {**_INTEGER, "minimum": 0, "maximum": inputs.MAX_K},
    "id": {"anyOf": [_INTEGER, _STRING]},
    "data": {"anyOf": [_STRING, {"type": "array", "items": {"type": "object"}}]},
    "mode": {**_STRING, "enum": list(MODES)},
    "format": {**_STRING, "enum": ["json", "human"]},
    **dict.fromkeys(("valid_from", "as_of", "token_budget"), _INTEGER),
    **dict.fromkeys(("closed", "history", "local_only"), _BOOLEAN),
}


def arguments_schema(verb: Verb) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": {
            key: {**_NOT_STRINGS.get(key, _STRING), "description": wording.ARGUMENTS[key]}
            for key in (*verb.required, *verb.optional)
        },
        "required": list(verb.required),
        "additionalProperties": False,
    }
