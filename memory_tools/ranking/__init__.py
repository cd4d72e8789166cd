"""Pure functions that score texts against a question."""
