"""Measurements, each run as `python -m benchmarks.NAME`. Run nothing else beside one."""
