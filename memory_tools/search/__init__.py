"""Ranking texts against a question, and the cache that makes it quick."""
