import subprocess
import sys

import pytest

from satchel_models.remote.presets import PROVIDER_KINDS, provider_of
from tests.support.dialects import MOCKS


def test_the_kinds_can_be_read_without_an_http_library():
    script = "import sys, satchel_models.remote.presets; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()

    assert not {"httpx", "pydantic", "tenacity"} & set(loaded)


def test_every_kind_has_a_mock_and_so_takes_the_contract_suite():
    assert set(PROVIDER_KINDS) == set(MOCKS)


@pytest.mark.parametrize("kind", PROVIDER_KINDS)
def test_the_usual_address_written_out_keeps_the_usual_key(kind):
    usual = provider_of(kind, None, None)

    assert provider_of(kind, f"{usual.base_url}/", None) == usual
    assert provider_of(kind, usual.base_url.removesuffix(usual.version_path), None) == usual
