import os
import subprocess
import sysconfig

import pytest
from hypothesis import settings
from platformdirs import user_cache_path

from wt_build.sandbox import sccache

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def clean_environment(tmp_path_factory):
    """Commands come from this installation, and keep their caches out of the user's home."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", sysconfig.get_path("scripts"), prepend=":")
        # The encoder is downloaded once, not for each run of the tests.
        patch.setenv("HF_HOME", os.environ.get("HF_HOME") or str(user_cache_path("huggingface")))
        for name in ("XDG_CACHE_HOME", "XDG_RUNTIME_DIR", "CCACHE_DIR"):
            patch.setenv(name, str(tmp_path_factory.mktemp(name.lower())))
        for name in list(os.environ):
            if name.startswith(("WARMTUNER", "MAKE")) or name in ("CC", "CXX", "CFLAGS"):
                patch.delenv(name)
        yield


@pytest.fixture
def project(tmp_path):
    from support import Project

    return Project(tmp_path / "project")


@pytest.fixture
def cluster(tmp_path):
    from support import Cluster

    started = Cluster(tmp_path)
    yield started
    for process in (*started.workers, started.scheduler):
        process.kill()
        process.wait()


@pytest.fixture
def sccache_server(tmp_path_factory, monkeypatch):
    """The user's own. Gives the folder of its cache."""
    settings = sccache.private_settings(folder := tmp_path_factory.mktemp("sccache"))
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    subprocess.run("sccache", env=os.environ | sccache.STARTING, check=True)
    sccache.wait_for_server(settings)
    yield folder
    subprocess.run(["sccache", "--stop-server"], capture_output=True, check=True)
