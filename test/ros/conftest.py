import pytest

from fg_core.errors import InputError
from fg_ros.build import require_ros


class NeedsRos(pytest.Module):
    """A test file that is reported as skipped, with the reason, where the nodes cannot run."""

    def collect(self):
        try:
            require_ros()
        except InputError as error:
            pytest.skip(str(error), allow_module_level=True)
        return super().collect()


def pytest_pycollect_makemodule(module_path, parent):
    return NeedsRos.from_parent(parent, path=module_path)


@pytest.fixture(autouse=True, scope="module")
def _own_ros_home(tmp_path_factory):
    """Nodes save models and logs under ROS_HOME."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ROS_HOME", str(tmp_path_factory.mktemp("ros_home")))
        yield
