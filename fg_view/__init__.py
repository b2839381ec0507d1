"""Pictures of runs, and the web page."""
