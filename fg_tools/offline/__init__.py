"""Whole runs: from footage, through the stages, into a folder."""
