"""The kernel cache follows the sources."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import fg_core

FILES = {
    "constants.py": "OFFSET = 1\n",
    "helpers.py": "from fg_core.jit import inline\nfrom fg_trial.constants import OFFSET\n"
    "@inline\ndef shifted(x):\n    return x + OFFSET\n",
    "kernels.py": "from fg_core.jit import kernel\nfrom fg_trial import (\n    helpers,\n)\n"
    "@kernel\ndef doubled(x):\n    return 2 * helpers.shifted(x)\n",
    "__init__.py": "",
}
CALL = "from fg_trial.kernels import doubled as f; print(f(10), sum(f.stats.cache_hits.values()))"


def test_kernel_is_compiled_again_when_a_constant_two_files_away_changes(tmp_path):
    shutil.copytree(Path(fg_core.__file__).parent, tmp_path / "fg_core")
    (tmp_path / "fg_trial").mkdir()
    for name, text in FILES.items():
        (tmp_path / "fg_trial" / name).write_text(text)

    def result_and_cache_hits():
        environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-B", "-c", CALL]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    assert result_and_cache_hits() == ["22", "0"]
    assert result_and_cache_hits() == ["22", "1"]
    (tmp_path / "fg_trial" / "constants.py").write_text("OFFSET = 5\n")
    assert result_and_cache_hits() == ["30", "0"]
