"""Between HTTP and Redis: chooses, takes rewards and keeps the learning going. Start at `engine.py`."""
