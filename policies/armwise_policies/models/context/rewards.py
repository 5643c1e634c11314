"""From the regressions' scores to a belief about the reward, with the arms' own priors.

A prior speaks of the average reader, and keeps its weight until the arm's `heard` decisions refute it.
"""

import numpy as np

from armwise_policies.arrays import Floats
from armwise_policies.models.context.links import CLICKS, Link
from armwise_policies.models.context.scorer import observed
from armwise_policies.models.context.scores import Scores
from armwise_policies.models.priors import Priors


def clicks(odds: Scores, priors: Priors, heard: Floats) -> Scores:
    """Log-odds, from the link's centre."""
    if not priors.weight.any():
        return odds
    stated, weight = priors.trusted(heard, heard * CLICKS.mean(odds.mean[0] + CLICKS.centre))
    return odds.given(*observed(CLICKS, weight, weight * stated))


def amounts(odds: Scores | None, sizes: Scores, link: Link, priors: Priors, heard: Floats) -> Scores:
    """Chance times size, in the scale of the sizes' link. Without `odds`, every decision is rewarded."""
    sizes = sizes._replace(mean=sizes.mean + np.float64(link.centre / link.scale))
    chances = _chances(odds) if odds else None
    product = chances.times(sizes) if chances else sizes
    if not priors.weight.any():
        return product
    stated, size = priors.mean.clip(-1e30 * link.scale, 1e30 * link.scale) / link.scale, sizes.mean[0]
    # One decision's variance, halfway between the chance that is found and the one that the prior implies.
    chance = (chances.mean[0] + (stated * size / (size**2 + 1e-12)).clip(0, 1)) / 2 if chances else 1.0
    noise = chance * ((1 - chance) * size**2 + link.dispersion / link.scale**2)
    weight = priors.weight_left(heard * (product.mean[0] - stated) ** 2 / noise, heard)
    return product.given(stated, weight / noise)


def _chances(odds: Scores) -> Scores:
    """The slope is taken over the way up, as a chance that looks low may well be several times higher."""
    score, way_up = odds.mean + np.float64(CLICKS.centre), 2 * np.sqrt(np.maximum(odds.variance, 1e-12))
    chance = CLICKS.mean(score)
    return odds.mapped(chance, (CLICKS.mean(score + way_up) - chance) / way_up)
