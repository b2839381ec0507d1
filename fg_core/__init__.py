"""What every stage shares: settings, the rig, the camera model and the exchanged types."""
