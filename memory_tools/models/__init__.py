"""Chat models and embedders, hosted or in our own process."""
