"""Benchmarks. Each module prints Markdown tables; `python -m benchmarks` runs them all."""

import sys
from pathlib import Path

# Benchmarks use the tests' support modules, under the names that pytest gives them.
sys.path.append(str(Path(__file__).parent.parent / "test"))
