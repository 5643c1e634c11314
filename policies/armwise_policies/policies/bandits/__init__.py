"""Policies that go by each arm's rate alone."""

from armwise_policies.policies.bandits.bayes_ucb import BayesUcb
from armwise_policies.policies.bandits.fixed import Fixed
from armwise_policies.policies.bandits.greedy import EpsilonGreedy, Greedy
from armwise_policies.policies.bandits.thompson import Thompson
from armwise_policies.policies.bandits.ucb import Ucb
from armwise_policies.policies.base import Policy

POLICIES: tuple[type[Policy], ...] = (Thompson, Greedy, EpsilonGreedy, Ucb, BayesUcb, Fixed)
