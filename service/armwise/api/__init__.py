"""HTTP. Start at `app.py`."""
