"""/reward: from a request to a mark on its decision. Start at `rewarder.py`."""
