import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings."""
    if not os.environ.get("FG3D_DATA"):
        pytest.skip("FG3D_DATA is not set")
    return Path(os.environ["FG3D_DATA"])
