"""Attached files: reading each kind, and giving them to the model."""
