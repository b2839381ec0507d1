"""Printed patterns: boards that calibrate a lens, and the tag that marks the origin."""
