"""The embedded chat model and embedder, which run in our own process."""
