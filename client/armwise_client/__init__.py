"""Call armwise from a backend. Start at `client.py`."""

from armwise_client.client import AsyncClient, Client
from armwise_client.decision import Decision, Slot
from armwise_client.reports import LostReward

__all__ = ["AsyncClient", "Client", "Decision", "LostReward", "Slot"]
