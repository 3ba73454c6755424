"""From a request's bearer token to its account."""

import math
from typing import Annotated

import jwt
from fastapi import Depends, HTTPException
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from satchel.server.accounts import TOKEN_PREFIX, Accounts
from satchel.server.jwts import JwtVerifier, KeysUnreachable, UnfitToken
from satchel.server.limits import RateLimit

MAX_TOKEN_LENGTH = 8192

Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


class Authenticator:
    """The dependency of every route that serves an account. Raises 401, 429 or 503."""

    def __init__(self, accounts: Accounts, jwts: JwtVerifier | None, rate: RateLimit) -> None:
        self._accounts = accounts
        self._jwts = jwts
        self._rate = rate

    def __call__(self, bearer: Bearer) -> str:
        if bearer is None or len(bearer.credentials) > MAX_TOKEN_LENGTH:
            raise _refused(f"It must be a bearer token of at most {MAX_TOKEN_LENGTH} characters")
        account = self._account(bearer.credentials)
        if wait := self._rate.wait(account):
            raise HTTPException(
                429,
                "This account is over the server's limit of requests a minute.",
                {"Retry-After": str(math.ceil(wait))},
            )
        return account

    def _account(self, token: str) -> str:
        if self._jwts is None or token.startswith(TOKEN_PREFIX):
            if account := self._accounts.owner(token):
                return account
            raise _refused("It is unknown or revoked")
        try:
            account = self._jwts.account(token)
        except jwt.PyJWTError as error:
            raise _refused(ascii(str(error))[1:-1][:200]) from None
        except UnfitToken as error:
            challenge = f'Bearer error="invalid_token", error_description="{error}"'
            detail = f"The server refused the token. {error}"
            raise HTTPException(401, detail, {"WWW-Authenticate": challenge}) from None
        except KeysUnreachable:
            raise HTTPException(503, "The server cannot fetch the sign-in's keys.") from None
        if self._accounts.is_removed(account):  # or its devices would upload everything again
            raise _refused("Its account was removed")
        return account


def _refused(reason: str) -> HTTPException:
    return HTTPException(
        401,
        f"The server refused the token. {reason}. Sign in again with `satchel login`.",
        {"WWW-Authenticate": "Bearer"},
    )
