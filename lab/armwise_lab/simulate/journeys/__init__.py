"""Simulated journeys: small worlds of states, and users who walk through them."""
