"""All that armwise decides and learns, with no I/O and no clock. Start at `experiment.py`."""
