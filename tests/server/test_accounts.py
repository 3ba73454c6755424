"""Tokens, JWTs, limits, and the walls between accounts."""

import time

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from satchel import Satchel
from satchel.base.errors import InvalidInput, SatchelError
from satchel.server.accounts import Accounts
from satchel.server.jwts import JwtVerifier, UnfitToken
from satchel.server.limits import RateLimit
from satchel.server.settings import JwtSettings
from satchel_models.errors import Unavailable
from satchel_models.remote import ProxyBackend
from tests.server.conftest import JWT_SECRET, post, whoami
from tests.support.provider import MockProvider
from tests.support.server import ServerProcess


def signed(key=JWT_SECRET, algorithm="HS256", headers=None, **changes):
    claims = {"sub": "learner", "aud": "authenticated", "exp": time.time() + 600} | changes
    present = {name: value for name, value in claims.items() if value is not None}
    return jwt.encode(present, key, algorithm, headers)


def exchange(server, token, account, ops=()):
    body = {"nonce": "n", "account": account, "cursor": [0, ""], "ops": ops, "page_bytes": 9999}
    return post(server, "/sync/v1/exchange", token, json=body)


def test_each_device_has_a_token_of_its_own_to_revoke(server, engine, user):
    accounts = Accounts(engine)
    phone = accounts.issue(user.name, "phone")
    assert whoami(server, phone).json()["account"] == user.name
    unused, used = accounts.tokens(user.name)
    assert (unused.last_used_at, used.device, bool(used.last_used_at)) == (None, "phone", True)
    assert phone.removeprefix("satchel_") not in repr(used)

    accounts.revoke(used.id)
    assert whoami(server, phone).status_code == 401
    assert whoami(server, used.digest).status_code == 401
    assert whoami(server, user.token).status_code == 200


@pytest.mark.parametrize(
    "name", ["", "jwt:learner", "two words", "nul\x00", "half\ud83d", "a" * 129]
)
def test_a_name_that_could_be_mistaken_is_refused(engine, name):
    with pytest.raises(InvalidInput, match="1 to 128"):
        Accounts(engine).issue(name)


def test_accounts_are_apart_even_with_the_same_name_and_op_ids(server, user):
    namesake = signed(sub=user.name)
    assert whoami(server, namesake).json()["account"] == f"jwt:{user.name}"
    owners = {user.name: user.token, f"jwt:{user.name}": namesake}
    for account, token in owners.items():
        op = ["a" * 32, "note", "scope", 1, f'"{account}"']
        assert exchange(server, token, account, [op]).json()["verdicts"] == ["accepted"]

    for account, token in owners.items():
        assert [op[-1] for op in exchange(server, token, account).json()["page"]] == [
            f'"{account}"'
        ]
    assert exchange(server, namesake, user.name).status_code == 403


@pytest.mark.parametrize(
    "changes",
    [
        {"exp": 1},
        {"exp": None},
        {"aud": "another-app"},
        {"aud": None},
        {"sub": None},
        {"sub": ""},
        {"sub": "nul\x00"},
        {"sub": 7},
        {"key": "another secret, also of a respectable length"},
        {"algorithm": "HS512"},
        {"algorithm": "none", "key": None},
    ],
    ids=str,
)
def test_a_jwt_that_fails_any_check_is_refused(server, changes):
    assert whoami(server, signed(**changes)).status_code == 401


def test_anonymous_sign_ins_and_api_keys_are_no_accounts(server, tmp_path):
    user = {"role": "authenticated", "is_anonymous": False}
    key = {"sub": None, "aud": None, "iss": "supabase"}
    unfit = [
        (user | {"is_anonymous": True}, "allow_anonymous = true"),
        ({"firebase": {"sign_in_provider": "anonymous"}}, "allow_anonymous = true"),
        (key | {"role": "anon"}, "API key"),
        (key | {"role": "service_role"}, "API key"),
        (user | {"role": "service_role"}, "API key"),
    ]
    with Satchel(tmp_path, background=False) as app:
        for claims, fix in unfit:
            with pytest.raises(SatchelError, match=fix):
                app.login(server.url, signed(**claims))
    assert whoami(server, signed(**user)).status_code == 200
    assert whoami(server, signed(role=["admin"], firebase=1)).status_code == 200


def test_an_operator_can_let_anonymous_sign_ins_in_but_never_an_api_key(monkeypatch):
    monkeypatch.setenv("SECRET", JWT_SECRET)
    settings = JwtSettings(audience="authenticated", secret_env="SECRET", allow_anonymous=True)
    assert JwtVerifier(settings).account(signed(is_anonymous=True)) == "jwt:learner"
    with pytest.raises(UnfitToken):
        JwtVerifier(settings).account(signed(role="anon"))


@pytest.mark.parametrize("token", ["x", "a.b.c", "satchel_", "x" * 9000], ids=len)
def test_a_malformed_token_is_refused(server, token):
    assert whoami(server, token).status_code == 401


def test_jwts_are_checked_against_a_key_set_that_may_be_down_or_empty(tmp_path):
    key, stranger = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    public = jwt.algorithms.ECAlgorithm.to_jwk(key.public_key(), as_dict=True) | {"kid": "k1"}

    def status(key, algorithm="ES256", kid="k1", iss="the-app"):
        return whoami(server, signed(key, algorithm, {"kid": kid}, iss=iss)).status_code

    with MockProvider() as sign_in:
        keys = []
        sign_in.pages = lambda: {"/v1/jwks.json": {"keys": keys}}
        config = '[jwt]\naudience = "authenticated"\nissuer = "the-app"\n'
        config += f'jwks_url = "{sign_in.base_url}/jwks.json"'
        with ServerProcess(tmp_path, config=config, env={"no_proxy": "*"}) as server:
            for sign_in.fault in ("500", "login_page"):
                assert status(key) == 503
            sign_in.fault = None

            for token in [signed(), signed(key, "ES256", {"kid": "k1"})] * 2:
                refused = whoami(server, token)
                assert refused.status_code == 401
                assert "`secret_env` in place of `jwks_url`" in refused.json()["detail"]
            assert server.log.count("has no keys") == 1
            keys.append(public)

            assert status(key) == 200
            assert status(stranger) == status(key, kid="k2") == status(key, iss="other") == 401
            assert status(JWT_SECRET, "HS256") == 401


def test_an_account_over_its_rate_is_told_when_to_return_and_others_go_on(tmp_path):
    with ServerProcess(tmp_path, config="[limits]\nrequests_per_minute = 1") as server:
        busy, other = server.add_user("busy"), server.add_user("other")
        assert whoami(server, busy).status_code == 200
        refused = whoami(server, busy)
        with pytest.raises(Unavailable, match="requests a minute") as caught:
            ProxyBackend(server.url, lambda: busy).probe()

        assert (refused.status_code, whoami(server, other).status_code) == (429, 200)
        assert 0 < caught.value.retry_after <= int(refused.headers["Retry-After"]) <= 60


def test_the_rate_allows_a_burst_and_then_its_steady_pace():
    now = 0.0
    limit = RateLimit(per_minute=60, clock=lambda: now)
    assert [limit.wait("learner") for _ in range(13)] == [0] * 11 + [1, 1]

    now = 3.0
    assert [limit.wait("learner") for _ in range(4)] == [0, 0, 0, 1]
