"""The template tracker, on blobs and on volumes, and zones."""
