"""The tracker of objects in fused volumes; `tracker.py` calls the other files in order."""
