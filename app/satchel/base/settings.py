"""The settings in `config.toml`, and the one reader of that file."""

import os
import re
import tomllib
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal, Self, TypeVar, overload

from pydantic import BeforeValidator, Field, ValidationError, model_validator

from satchel.base.errors import ConfigError, InvalidInput
from satchel.base.places import models_dir
from satchel.base.prompts import Prompts
from satchel.base.schema import Table, problems, refuse_unknown, suggestion
from satchel.base.text import read_text
from satchel_models.embedder import DEFAULT_MODEL, Embedder, installed
from satchel_models.files.embedders import EmbedderFolder
from satchel_models.remote.dialect import Effort
from satchel_models.remote.presets import PROVIDER_KINDS

PROXY = "proxy"

Window = Annotated[int, Field(ge=128, le=16_000_000)]


def any_case(*words: str) -> BeforeValidator:
    """Takes each word of a choice in any letter case. Without `words`, they are in lower case."""
    spelling = {word.lower(): word for word in words}
    return BeforeValidator(
        lambda given: spelling.get(given.lower(), given.lower()) if type(given) is str else given
    )


class ChatSettings(Table):
    backends: Annotated[list[str], Field(min_length=1)] | None = None
    on_break: Annotated[Literal["continue", "restart"], any_case()] = "continue"


class ProviderSettings(Table):
    kind: Literal[PROVIDER_KINDS]  # type: ignore[valid-type]  # one for each preset
    base_url: Annotated[str, Field(pattern=r"^https?://\S+$")] | None = None
    model: str | None = None
    api_key_env: str | None = None
    context_window: Window | None = None
    reasoning: Annotated[Effort, any_case()] | None = None
    first_token_timeout: Annotated[float, Field(gt=0, le=3600)] = 120
    marks: bool = True


class LlamaSettings(Table):
    kind: Literal["llama"]
    model: Annotated[str, Field(min_length=1)] = "default"
    context_window: Window = 4096
    threads: Annotated[int, Field(ge=1, le=512)] | None = None
    gpu_layers: Annotated[int, Field(ge=-1)] | None = None
    flash_attention: bool | None = None
    thinking: bool = False
    cache_megabytes: Annotated[int, Field(ge=0)] = 2048
    standby: Annotated[Literal["auto", "always", "never"], any_case()] = "auto"
    first_token_seconds: Annotated[float, Field(ge=0, le=3600)] = 3
    marks: bool = False


class SyncSettings(Table):
    background: bool = True
    allow_http: bool = False
    device: Annotated[str, Field(pattern=r"^[^\p{C}\s][^\p{C}]{0,39}$")] | None = None


class RetrievalSettings(Table):
    vectors: bool = True
    model: Annotated[str, Field(min_length=1, max_length=1000)] = DEFAULT_MODEL

    def embedder(
        self, pull: Callable[[EmbedderFolder], None] = EmbedderFolder.pull
    ) -> Embedder | None:
        """None where vectors are off or their extra is not installed."""
        usable = self.vectors and installed() and find_spec("usearch")
        return Embedder(self.model, models_dir(), pull) if usable else None


class QuizSettings(Table):
    daily_tokens: Annotated[int, Field(ge=0, le=100_000_000)] = 20_000


class ServeSettings(Table):
    aliases: dict[str, str] = Field(default_factory=dict)  # a client's model name, to ours
    memory: bool = True  # whether `/v1` draws on the long-term memory


class ProxySettings(Table):
    session_token_budget: Annotated[int, Field(ge=1)] | None = None


class LendingSettings(Table):
    wait_seconds: Annotated[float, Field(ge=0, le=3600)] = 10
    files: bool | None = None  # whether a server offers its models; unless told, only a hub does


def _check_kind(table: object) -> object:
    """Without a right `kind`, neither kind of table gets to name the mistake."""
    kinds = [*PROVIDER_KINDS, "llama"]
    if not isinstance(table, dict):
        return table
    if (kind := str(table.get("kind", "")).lower()) not in kinds:
        refuse_unknown(table, list(ProviderSettings.model_fields | LlamaSettings.model_fields))
        guess = suggestion(kind, kinds)
        raise ValueError("; ".join(filter(None, [f"set kind to one of {', '.join(kinds)}", guess])))
    return table | {"kind": kind}


BackendSettings = Annotated[
    ProviderSettings | LlamaSettings, Field(discriminator="kind"), BeforeValidator(_check_kind)
]


class Config(Table):
    chat: ChatSettings = Field(default_factory=ChatSettings)
    backends: dict[str, BackendSettings] = Field(default_factory=dict)
    prompts: Prompts = Field(default_factory=Prompts)
    sync: SyncSettings = Field(default_factory=SyncSettings)
    retrieval: RetrievalSettings = Field(default_factory=RetrievalSettings)
    quiz: QuizSettings = Field(default_factory=QuizSettings)
    serve: ServeSettings = Field(default_factory=ServeSettings)
    proxy: ProxySettings = Field(default_factory=ProxySettings)
    lending: LendingSettings = Field(default_factory=LendingSettings)

    @model_validator(mode="after")
    def _check_backend_names(self) -> Self:
        if PROXY in self.backends:
            raise ValueError(f"[backends.{PROXY}] is taken by the signed-in server; rename it")
        known = [PROXY, "local", *self.backends]
        for name in self.order:
            if name not in known:
                fix = suggestion(name, known) or f"add a [backends.{name}] table"
                raise ValueError(f"chat.backends names {name!r}; {fix}")
        return self

    @property
    def order(self) -> list[str]:
        """Backend names by preference. By default: the proxy, the tables, a local model."""
        if self.chat.backends is not None:
            return list(dict.fromkeys(self.chat.backends))
        has_local = any(settings.kind == "llama" for settings in self.backends.values())
        return list(dict.fromkeys([PROXY, *self.backends, *([] if has_local else ["local"])]))

    @property
    def trusted(self) -> list[str]:
        """Those whose verdicts on free text count. The proxy's server decides for its own."""
        return [name for name in self.order if name == PROXY or self.backend(name).marks]

    def backend(self, name: str) -> ProviderSettings | LlamaSettings:
        """The table of one name in `order`; `local` needs none."""
        return self.backends.get(name) or LlamaSettings(kind="llama")

    def local_models(self) -> dict[str, str]:
        """The model of each on-device backend in `order`."""
        tables = {name: self.backend(name) for name in self.order if name != PROXY}
        return {
            name: each.model for name, each in tables.items() if isinstance(each, LlamaSettings)
        }


C = TypeVar("C", bound=Config)


@overload
def load_config(path: Path) -> Config: ...
@overload
def load_config(path: Path, schema: type[C]) -> C: ...
def load_config(path: Path, schema: type[Config] = Config) -> Config:
    """Read a config file. One that does not exist gives the defaults."""
    try:
        text = read_text(path, "utf-8") if os.path.lexists(path) else ""
        return schema.model_validate(tomllib.loads(text))
    except InvalidInput as error:
        raise ConfigError(str(error)) from None
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(
            f"{path} is not valid TOML: {error}. {_syntax_fix(text, error)}"
        ) from None
    except ValidationError as error:
        raise ConfigError(f"{path}: {problems(error)}") from None


def _syntax_fix(text: str, error: tomllib.TOMLDecodeError) -> str:
    number = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(number[1]) - 1] if number else ""
    if re.search(r'"[^"]*\\', line):
        return "Put a Windows path in single quotes, which keep its backslashes."
    if re.search("[\u2018\u2019\u201c\u201d]", line):
        return "Replace the curly quotes with straight ones."
    if "\xa0" in line:
        return "Replace the no-break space with an ordinary one."
    if line.startswith("```"):
        return "Remove the lines of backticks, which came along with a copied example."
    return "Correct that line."
