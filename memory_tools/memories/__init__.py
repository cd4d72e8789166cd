"""One user's memories."""
