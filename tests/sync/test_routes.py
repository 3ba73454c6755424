import gzip
import json

import httpx
import pytest

from satchel_sync import Offline, SyncError, TokenRefused, whoami, wire

REQUEST = {"nonce": "n", "account": "ana", "cursor": [0, ""], "ops": [], "page_bytes": 1000}


def post(url, body, path=wire.EXCHANGE_PATH, **headers):
    content = body if isinstance(body, bytes) else json.dumps(body)
    headers = {"Authorization": "Bearer token-of-ana", **headers}
    with httpx.Client(trust_env=False, verify=False, timeout=60) as client:
        return client.post(url + path, content=content, headers=headers)


def test_whoami_names_the_account_and_the_server(server_url):
    ana, ben = whoami(server_url, "token-of-ana"), whoami(server_url, "token-of-ben")
    assert (ana.account, ben.account) == ("ana", "ben")
    assert ana.server_id == ben.server_id


@pytest.mark.parametrize(
    ("path", "token", "error"),
    [("", "wrong", TokenRefused), ("", "é\nx", TokenRefused), ("/else", "token-of-ana", Offline)],
)
def test_whoami_tells_a_bad_token_from_a_bad_address(server_url, path, token, error):
    with pytest.raises(error):
        whoami(server_url + path, token)


def test_a_url_without_a_scheme_is_explained():
    with pytest.raises(SyncError, match="https://host"):
        whoami("localhost:8000", "token")


def test_version_1_of_the_wire_format_stays_as_released(server_url):
    post(server_url, REQUEST | {"ops": [["a", "note/1", "s", 1, '"x"']]})
    answer = post(server_url, REQUEST | {"ops": [["b", "note/1", "s", 2, "2"]], "future": 1})
    assert answer.json() == {
        "nonce": "n",
        "diverged": False,
        "verdicts": ["accepted"],
        "reasons": {},
        "page": [["a", "note/1", "s", 1, '"x"'], 0],
        "cursor": [2, "435997aac8162bd3648d8176db500bc2"],
        "head": 2,
        "survey": None,
    }


@pytest.mark.parametrize(
    ("body", "status"),
    [
        pytest.param(b"{", 400, id="not JSON"),
        pytest.param(REQUEST | {"cursor": [-1, ""]}, 400, id="negative cursor"),
        pytest.param(REQUEST | {"account": "ben"}, 403, id="another account"),
        pytest.param(REQUEST | {"stream": "own/ben"}, 404, id="another stream"),
        pytest.param(REQUEST | {"ops": [0] * 1001}, 413, id="too many ops"),
        pytest.param(b"[" * 100_000, 413, id="deep nesting"),
    ],
)
def test_a_bad_request_is_refused(server_url, body, status):
    assert post(server_url, body).status_code == status


def test_the_body_limit_holds_before_and_after_unzipping(server_url):
    zipped = {"Content-Encoding": "gzip"}
    bomb = gzip.compress(b" " * (wire.MAX_BODY_BYTES + 1), 1)
    assert post(server_url, bomb, **zipped).status_code == 413
    assert post(server_url, bomb[:100], **zipped).status_code == 400
    assert post(server_url, b" " * 5000, wire.WAIT_PATH).status_code == 413


def test_a_quiet_long_poll_ends_with_the_same_cursor(server_url):
    answer = post(server_url, REQUEST | {"seconds": 0.05}, wire.WAIT_PATH)
    assert answer.json() == {"nonce": "n", "end": [0, ""], "digest": ""}


def test_openapi_describes_the_requests(server_url):
    paths = httpx.get(f"{server_url}/openapi.json", trust_env=False).json()["paths"]
    body = paths[wire.EXCHANGE_PATH]["post"]["requestBody"]["content"]["application/json"]
    assert body["schema"]["properties"]["cursor"]["type"] == "array"
    assert "$ref" not in json.dumps(body)
