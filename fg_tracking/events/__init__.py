"""What tracks and volumes mean for the room."""
