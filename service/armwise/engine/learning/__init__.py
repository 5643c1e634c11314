"""From the log to a snapshot. `learner.py` says when, and `mirror.py` how."""
