"""Accepts the JWTs of an application's own sign-in."""

import logging
import os
from functools import cache
from typing import Any

import jwt

from satchel.base.errors import ConfigError
from satchel.server.settings import JwtSettings

ACCOUNT_PREFIX = "jwt:"
MAX_SUBJECT_LENGTH = 255
MIN_SECRET_BYTES = 32
CLOCK_LEEWAY = 10

_API_KEY_ROLES = ("anon", "service_role")  # Supabase's two keys are JWTs too
_API_KEY = "It is the project's API key, which is nobody's account. Use a user's access token."
_ANONYMOUS = (
    "It is from an anonymous sign-in. Sign in as a user, or ask the server's operator to set "
    "`allow_anonymous = true` under [jwt]."
)
_USE_THE_SECRET = (
    "If the sign-in uses a shared secret, as Supabase's legacy projects do, the server's operator "
    "must set `secret_env` in place of `jwks_url` under [jwt], or move the sign-in to signing keys."
)
_SHARED_SECRET = f"It is signed with a secret, which no key set can check. {_USE_THE_SECRET}"
_NO_KEYS = f"The key set at the server's `jwks_url` has no keys. {_USE_THE_SECRET}"

log = logging.getLogger(__name__)


class KeysUnreachable(Exception):
    """The JWKS cannot be fetched, which says nothing about the token."""


class UnfitToken(Exception):
    """Signing in again in the same way would not help. The message says what would."""


class JwtVerifier:
    def __init__(self, settings: JwtSettings) -> None:
        self._settings = settings
        self._keys: jwt.PyJWKClient | None = None
        self._secret = b""
        self._warn_once = cache(log.warning)
        if settings.jwks_url:
            self._keys = jwt.PyJWKClient(settings.jwks_url, timeout=3)
        if settings.secret_env:
            self._secret = os.fsencode(os.environ.get(settings.secret_env, ""))
            if len(self._secret) < MIN_SECRET_BYTES:
                raise ConfigError(
                    f"The environment variable {settings.secret_env} must hold the JWT secret, "
                    f"of at least {MIN_SECRET_BYTES} bytes."
                )

    def account(self, token: str) -> str:
        """Raises `jwt.PyJWTError` or `UnfitToken` for a token that is not to be trusted."""
        self._check_is_a_users(jwt.decode(token, options={"verify_signature": False}))
        usual = ["RS256", "ES256", "EdDSA"] if self._keys else ["HS256"]
        claims = jwt.decode(
            token,
            self._key(token),
            algorithms=self._settings.algorithms or usual,
            audience=self._settings.audience,
            issuer=self._settings.issuer,
            leeway=CLOCK_LEEWAY,
            options={"require": ["exp", "aud", "sub"]},
        )
        subject: str = claims["sub"]
        if not (0 < len(subject) <= MAX_SUBJECT_LENGTH and subject.isprintable()):
            raise jwt.InvalidTokenError(
                f"The subject must be 1 to {MAX_SUBJECT_LENGTH} printable characters"
            )
        return ACCOUNT_PREFIX + subject

    def _check_is_a_users(self, claims: dict[str, Any]) -> None:
        """It can only refuse, so the claims need not be verified yet."""
        match claims:
            case {"role": role} if role in _API_KEY_ROLES:
                raise UnfitToken(_API_KEY)
            case {"is_anonymous": True} | {"firebase": {"sign_in_provider": "anonymous"}}:
                if not self._settings.allow_anonymous:  # anyone can have any number of these
                    raise UnfitToken(_ANONYMOUS)

    def _key(self, token: str) -> jwt.PyJWK | bytes:
        if self._keys is None:
            return self._secret
        header = jwt.get_unverified_header(token)
        if str(header.get("alg")).startswith("HS"):
            raise self._misconfigured(_SHARED_SECRET)
        try:
            self._keys.get_signing_keys()
        except jwt.PyJWKSetError:  # such a set is not cached, so a new key is seen at once
            raise self._misconfigured(_NO_KEYS) from None
        except (jwt.PyJWTError, ValueError, OSError) as error:
            raise KeysUnreachable from error
        try:
            return self._keys.get_signing_key(header.get("kid", ""))
        except (jwt.PyJWKClientConnectionError, ValueError, OSError) as error:
            raise KeysUnreachable from error
        except jwt.PyJWKClientError:
            raise jwt.InvalidTokenError("It is signed with an unknown key") from None

    def _misconfigured(self, cause: str) -> UnfitToken:
        self._warn_once("A JWT was refused. %s", cause)
        return UnfitToken(cause)
