import pytest

from files import sites


@pytest.fixture
def site(tmp_path):
    """The data of a rig whose footage is in `tmp_path`."""
    return sites.write_site(tmp_path)


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
