"""The server's `--config` file: the device's backend tables, and its own."""

from pathlib import Path
from typing import Annotated, Literal, Self, get_args

from pydantic import Field, model_validator

from satchel.base.errors import ConfigError
from satchel.base.schema import Table
from satchel.base.settings import PROXY, Config, ProxySettings, any_case, load_config

Positive = Annotated[int, Field(ge=1)]
Name = Annotated[str, Field(min_length=1)]
_Algorithm = Literal[
    "HS256", "HS384", "HS512", "RS256", "RS384", "RS512", "PS256", "ES256", "ES384", "EdDSA"
]
Algorithm = Annotated[_Algorithm, any_case(*get_args(_Algorithm))]
# Keys fetched over plain HTTP could be anyone's.
_TRUSTED_URL = r"^(https://\S+|http://(127\.0\.0\.1|localhost|\[::1\])(:\d+)?/\S*)$"


class Budgets(ProxySettings):
    daily_token_budget: Positive | None = None


class Limits(Table):
    requests_per_minute: Positive = 6000
    concurrent_calls: Positive = 64


class JwtSettings(Table):
    audience: Name
    issuer: Name | None = None
    secret_env: Name | None = None
    jwks_url: Annotated[str, Field(pattern=_TRUSTED_URL)] | None = None
    algorithms: Annotated[list[Algorithm], Field(min_length=1)] | None = None
    allow_anonymous: bool = False

    @model_validator(mode="after")
    def _check_key_source(self) -> Self:
        if bool(self.secret_env) == bool(self.jwks_url):
            raise ValueError("set either secret_env or jwks_url")
        if any(name.startswith("HS") != bool(self.secret_env) for name in self.algorithms or ()):
            raise ValueError("the HS algorithms go with secret_env, and the others with jwks_url")
        return self


class MetricsSettings(Table):
    token_env: Name


class ServerConfig(Config):
    proxy: Budgets = Field(default_factory=Budgets)
    limits: Limits = Field(default_factory=Limits)
    jwt: JwtSettings | None = None
    metrics: MetricsSettings | None = None

    @property
    def order(self) -> list[str]:
        """Unlike a device, a server loads no local model unless it is told to."""
        names = self.chat.backends or self.backends
        return [name for name in dict.fromkeys(names) if name != PROXY]


def load_server_config(path: Path | None) -> ServerConfig:
    if path is None:
        return ServerConfig()
    if not path.exists():
        raise ConfigError(f"{path} does not exist. Check the path after --config.")
    return load_config(path, ServerConfig)
