"""The rules of one stage."""

from benchmarks.ablation.rule import Rule

RULES: list[Rule] = []
