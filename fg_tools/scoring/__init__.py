"""Scores of masks and tracks against truth."""
