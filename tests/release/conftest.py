import pytest

from tests.release.processes import Driver
from tests.release.releases import RELEASES


@pytest.fixture(scope="module", params=RELEASES, ids=lambda release: release.folder.name)
def release(request):
    return request.param


@pytest.fixture(scope="session")
def today(tmp_path_factory):
    """For today's command line, which would change this process's logging and streams."""
    with Driver(tmp_path_factory.mktemp("today")) as driver:
        yield driver
