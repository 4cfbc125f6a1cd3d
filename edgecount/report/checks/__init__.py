"""What the engineer typed, checked against the pictures and the track, and corrected."""
