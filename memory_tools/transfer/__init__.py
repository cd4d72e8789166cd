"""Export, and import: one reader for each kind of file, and one importer behind them all."""

from typing import Literal

Format = Literal["json", "markdown", "csv"]
"""Of an export."""
