"""How a call reaches Redis, and what is made of a failure. Start at `link.py`."""
