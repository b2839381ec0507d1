"""`fg3d init`: a first rig file from footage, cameras, calibration files or a bag."""
