from fg_core.errors import InputError
from fg_ros.build import require_ros

try:
    require_ros()
except InputError:
    collect_ignore_glob = ["test_*.py"]
