"""Calibrations as other tools write them: files, CameraInfo and TF."""
