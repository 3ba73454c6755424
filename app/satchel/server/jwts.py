"""Accepts the JWTs of an application's own sign-in."""

import os

import jwt

from satchel.base.errors import ConfigError
from satchel.server.settings import JwtSettings

ACCOUNT_PREFIX = "jwt:"
MAX_SUBJECT_LENGTH = 255
MIN_SECRET_BYTES = 32
CLOCK_LEEWAY = 10


class KeysUnreachable(Exception):
    """The JWKS cannot be fetched, which says nothing about the token."""


class JwtVerifier:
    def __init__(self, settings: JwtSettings) -> None:
        self._settings = settings
        self._keys: jwt.PyJWKClient | None = None
        self._secret = b""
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
        """Raises `jwt.PyJWTError` for a token that is not to be trusted."""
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

    def _key(self, token: str) -> jwt.PyJWK | bytes:
        if self._keys is None:
            return self._secret
        key_id = jwt.get_unverified_header(token).get("kid", "")
        try:
            self._keys.get_signing_keys()
        except (jwt.PyJWTError, ValueError, OSError) as error:
            raise KeysUnreachable from error
        try:
            return self._keys.get_signing_key(key_id)
        except (jwt.PyJWKClientConnectionError, ValueError, OSError) as error:
            raise KeysUnreachable from error
        except jwt.PyJWKClientError:
            raise jwt.InvalidTokenError("It is signed with an unknown key") from None
