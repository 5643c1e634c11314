"""What other policies would have earned, estimated from a decision log. Start at `report.py`."""
