"""What everything else stands on: errors, limits, the clock, progress and receipts."""
