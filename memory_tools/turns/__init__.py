"""One turn from top to bottom, and its events."""
