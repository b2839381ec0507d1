"""The temporal-template tracker of one image (thesis §5.6); `tracker.py` calls the rest."""
