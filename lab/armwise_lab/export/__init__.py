"""Copy an experiment's log, or its users, from the service to a file. Start at `transfer.py`."""
