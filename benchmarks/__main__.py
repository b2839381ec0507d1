"""Run every benchmark but the soak and the ablation, each in its own process. Takes `--quick`."""

import subprocess
import sys

ACCURACY = (
    "planar",
    "reliability",
    "rymel",
    "fusion",
    "free_space",
    "tracking",
    "crowds",
    "persistence",
    "events",
    "calibration",
    "robots",
)
SPEED = ("pipeline", "features", "files", "streams", "live", "outputs")

failed = []
for name in (*ACCURACY, *SPEED):
    print(f"## benchmarks.{name}\n", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *sys.argv[1:]]).returncode:
        failed.append(name)
if failed:
    sys.exit(f"failed: {', '.join(failed)}")
