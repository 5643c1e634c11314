"""Offline tools that run the served policy code, and the load test."""
