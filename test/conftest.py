import os
from pathlib import Path

import pytest
import sites
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings."""
    if not os.environ.get("FG3D_DATA"):
        pytest.skip("FG3D_DATA is not set")
    return Path(os.environ["FG3D_DATA"]).resolve()


@pytest.fixture
def site(tmp_path):
    """The data of a rig whose footage is in `tmp_path`."""
    return sites.write_site(tmp_path)


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
