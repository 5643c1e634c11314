"""`armwise loadtest`: simulated readers against a running service, and a check of its books."""
