"""What everything else stands on: errors, limits, the clock, progress and receipts."""

from memory_tools.base import clock as clock
from memory_tools.base import limits as limits
