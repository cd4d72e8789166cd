"""Import: one reader for each kind of file, and one importer behind them all."""
