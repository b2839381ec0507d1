"""From the hull to objects: components, ghosts, the planar filter and colour."""
