"""What journeys have shown: visits, moves between states, and the values of the model-free policies."""
