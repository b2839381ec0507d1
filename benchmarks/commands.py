"""Running `fg3d` as users do, in a new process."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

# The peak that `wait` reports would include this process's own, from before the `exec`.
_MEASURED = """
import atexit, pathlib, fg_cli.main
atexit.register(lambda: print(pathlib.Path("/proc/self/status").read_text()))
fg_cli.main.main()
"""


class Cost(NamedTuple):
    """Of one command."""

    wall_s: float
    cpu_s: float
    peak_mb: int
    frames: int = 0
    elapsed_s: float = 0.0
    """By the clock, from the first result until all is written."""

    @property
    def frames_per_s(self) -> int:
        return round((self.frames - 1) / self.elapsed_s)


def fg3d(*arguments: object, out: Path | None = None) -> Cost:
    """Run a command, which writes into `out` if that is given."""
    words = [*arguments, *(["--out", out, "--overwrite"] if out else [])]
    began, before = time.perf_counter(), os.times()
    command = [sys.executable, "-c", _MEASURED, *map(str, words)]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    cpu_s = sum(os.times()[2:4]) - sum(before[2:4])
    peak_mb = int(output.split("VmHWM:")[1].split()[0]) // 1024
    cost = Cost(time.perf_counter() - began, cpu_s, peak_mb)
    if out is None:
        return cost
    summary = json.loads((out / "summary.json").read_text(encoding="utf-8"))
    return cost._replace(frames=summary["frames"], elapsed_s=summary["elapsed_s"])
