"""Redis: its keys, its scripts and the formats of what it holds. Start at `keys.py`."""
