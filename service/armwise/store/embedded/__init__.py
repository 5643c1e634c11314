"""The private Redis that `serve` runs when it is given no other. Start at `server.py`."""
