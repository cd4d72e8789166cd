"""Forgetting: working out what would go, asking, and erasing it."""
