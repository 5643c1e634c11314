"""A Bayesian regression of reward on the reader's and the arms' features. docs/context.md has the model."""
