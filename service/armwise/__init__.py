"""The armwise service: HTTP in front, Redis behind, the engine between them."""

__version__ = "0.1.0"
