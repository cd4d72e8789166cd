"""Where the data lives: `Store`, and a file for each backend."""
