"""Pictures of cameras, volumes and tracks."""
