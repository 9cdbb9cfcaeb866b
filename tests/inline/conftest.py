import pytest
from inline.compiling import Builds

from benchmarks.inline import hosts


@pytest.fixture(scope="session")
def builds_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("compilers")


@pytest.fixture(
    params=[pytest.param(host, marks=pytest.mark.xdist_group(host)) for host in hosts.PACKAGES]
)
def builds(request, builds_folder):
    """Each compiler is built once, by the first test that needs it."""
    both = (hosts.build(request.param, builds_folder, hooked=each) for each in (False, True))
    return Builds(*both)
