"""Score the default, and the default with each rule switched off in turn."""

import argparse
import logging
import multiprocessing
import os
import tempfile
from pathlib import Path
from statistics import fmean

import cv2

from benchmarks.ablation import camera, fusion, tracking
from benchmarks.ablation.footage import render
from benchmarks.ablation.rule import Rule
from benchmarks.ablation.scores import KINDS, Scores
from benchmarks.common import data_folder, print_table

RULES = {
    rule.name: (rule, kinds)
    for rules, kinds in (
        ([Rule("default"), *camera.RULES], ("sequences", "terrace", "rooms", "screen", "sweep")),
        (fusion.RULES, ("terrace", "rooms", "screen", "sweep")),
        (tracking.RULES, ("terrace", "rooms")),
    )
    for rule in rules
}
"""Each rule with the kinds of footage whose scores it can change."""
COLUMNS = (
    *("real mask F", "MODA", "IDF1", "on free space", "mask F", "voxel F", "room IDF1"),
    *("screen voxel F", "falsely clear", "vacant clear"),
)


def score(name: str, kinds: list[str], data: Path, cache: Path) -> Scores:
    """Runs in a process of its own."""
    logging.disable(logging.WARNING)
    cv2.setNumThreads(1)
    rule, _ = RULES[name]
    rule.switch_off()
    return {k: v for kind in kinds for k, v in KINDS[kind](data, cache, rule.settings).items()}


def cell(value: float | list[float] | None, each: bool) -> str:
    """A score, or the mean of several."""
    if isinstance(value, list):
        details = f" ({' '.join(f'{one:.3f}' for one in value)})" if each else ""
        return f"{fmean(value):.3f}{details}"
    return "" if value is None else str(value) if isinstance(value, int) else f"{value:.3f}"


def row(name: str, options: argparse.Namespace, data: Path, cache: Path) -> list[str]:
    """One rule's scores."""
    rule, usual = RULES[name]
    with tempfile.TemporaryDirectory() as kernels:
        # Kernels hold their constants, and their cache is keyed on the sources alone.
        os.environ["NUMBA_CACHE_DIR"] = kernels if rule.tuning else str(cache / "kernels")
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            scores = pool.apply(score, (name, options.on or list(usual), data, cache))
    return [name, *(cell(scores.get(column), options.each) for column in COLUMNS)]


def main() -> None:
    """Print the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", default=[""], help="rules with these words")
    parser.add_argument("--on", nargs="+", choices=list(KINDS), help="only this footage")
    parser.add_argument("--each", action="store_true", help="give each recording's score too")
    parser.add_argument("--cache", type=Path, help="a private folder that keeps rendered footage")
    options = parser.parse_args()
    if data := data_folder():
        with tempfile.TemporaryDirectory() as temporary:
            cache = options.cache or Path(temporary)
            render(cache)
            names = [name for name in RULES if any(word in name for word in options.only)]
            rows = (row(name, options, data, cache) for name in names)
            print_table("Scores without each rule", ["without", *COLUMNS], rows)
