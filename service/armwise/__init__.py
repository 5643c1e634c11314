"""The armwise service: HTTP in front, Redis behind, the engine between them."""
