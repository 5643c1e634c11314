"""/choose: from a request to a decision on record. Start at `chooser.py`."""
