"""Compares policies offline: the served code, on a virtual clock."""
