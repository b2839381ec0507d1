"""One camera: background models, shadows, blobs and persistence."""
