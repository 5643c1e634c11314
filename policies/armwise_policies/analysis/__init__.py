"""What an experiment reports: totals, estimates, verdicts and warnings."""
