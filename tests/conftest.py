import os
from contextlib import closing
from pathlib import Path

import cv2
import pytest
from hypothesis import settings

import gazear
from gazear.sources.recordings.plain_writer import PlainWriter
from support import write_catalog

pytest_plugins = ["gazear.testing.fixtures"]
settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")
cv2.setNumThreads(1)


def pytest_sessionfinish(session):
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
    if skipped and os.environ.get("CI"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("GAZEAR_DATA"):
        pytest.skip("GAZEAR_DATA does not name the folder of real recordings")
    return Path(os.environ["GAZEAR_DATA"]).resolve()


@pytest.fixture(scope="session")
def visit(tmp_path_factory):
    """A folder with objects.yaml and a 24 s plain recording in which the visitor presses three times."""
    folder = tmp_path_factory.mktemp("visit")
    simulator = gazear.Simulator(visitor=gazear.Visitor(presses=True), seconds=24)
    with closing(PlainWriter(folder / "recording", simulator.camera)) as writer:
        for item in simulator.read():
            writer.write(item)
    write_catalog(folder, simulator.catalog)
    return folder
