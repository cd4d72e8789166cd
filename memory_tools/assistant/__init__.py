"""Our own host of the memory: `Assistant`, `User`, and a turn from start to finish."""
