"""Policies for decisions in several steps."""

from armwise_policies.policies.base import Policy
from armwise_policies.policies.journeys.mbie_eb import MbieEb
from armwise_policies.policies.journeys.monte_carlo import MonteCarlo
from armwise_policies.policies.journeys.psrl import Psrl
from armwise_policies.policies.journeys.rmax import RMax
from armwise_policies.policies.journeys.temporal import QLearning, Sarsa

POLICIES: tuple[type[Policy], ...] = (Psrl, MbieEb, RMax, QLearning, Sarsa, MonteCarlo)
