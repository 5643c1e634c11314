"""A Bayesian regression of reward on the reader's and the arms' features. docs/context.md has the model.

`tastes.py` learns, by way of `regression.py`. `belief.py` answers, by way of `scorer.py`.
"""
