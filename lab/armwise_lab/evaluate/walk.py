"""One pass through the log, in which each candidate is asked about a batch before it learns from it."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from armwise_lab.evaluate.candidates import Candidate
from armwise_lab.evaluate.log import Log, Situations
from armwise_policies.arrays import Floats, Ints

_SMALLEST_BATCH = 10
_GROWTH = 0.05
_FULL_BATCHES = 200
_ENTRIES_AT_ONCE = 50_000
_PRIOR_ROWS = 50


class Answers(NamedTuple):
    """A candidate's answer to each row of the log."""

    chance: Floats
    """Of the logged arm landing in the logged slot. NaN where the candidate has no answer."""
    predicted: Floats
    """The reward model's value of the candidate's choice."""


class RewardModel:
    """Each arm's mean reward in each slot over earlier batches, shrunk toward the slot's mean.

    It never sees a row before predicting it, so it cannot bias the doubly robust estimate.
    """

    def __init__(self, log: Log) -> None:
        self._log = log
        self._rows, self._sums, self.means = np.zeros((3, log.slots, len(log.offers.ids)))

    def cells(self, rows: Ints) -> tuple[Ints, Ints]:
        return self._log.slot[rows], self._log.offers.bare[self._log.entry[rows]]

    def learn(self, rows: Ints) -> None:
        np.add.at(self._rows, self.cells(rows), 1.0)
        np.add.at(self._sums, self.cells(rows), self._log.reward[rows])
        typical = self._sums.sum(axis=1, keepdims=True) / self._rows.sum(axis=1, keepdims=True).clip(1)
        self.means = (self._sums + _PRIOR_ROWS * typical) / (self._rows + _PRIOR_ROWS)


def walk(log: Log, candidates: Sequence[Candidate], batch: int | None) -> tuple[list[Answers], Floats]:
    """Each candidate's answers, and the reward model's prediction for each logged arm."""
    answers = [Answers(*np.zeros((2, len(log)))) for _ in candidates]
    model, predicted = RewardModel(log), np.zeros(len(log))
    for rows in _batches(log, batch):
        predicted[rows] = model.means[model.cells(rows)]
        grouped = {by: _situations(log, rows, by) for by in {each.uses_context for each in candidates}}
        for candidate, answer in zip(candidates, answers, strict=True):
            for situations in grouped[candidate.uses_context]:
                _ask(candidate, situations, model, answer)
            candidate.learn(rows, answer.chance[rows])
        model.learn(rows)
    return answers, predicted


def _batches(log: Log, batch: int | None) -> Iterator[Ints]:
    """Small while there is most to learn, then a fixed share of the log. A slate is never split."""
    edges = [0]
    while (done := edges[-1]) < len(log):
        size = batch or max(_SMALLEST_BATCH, int(min(done * _GROWTH, len(log) / _FULL_BATCHES)))
        last = log.decision[min(done + size, len(log)) - 1]
        edges.append(int(log.decision.searchsorted(last, side="right")))
    return (np.arange(start, stop) for start, stop in pairwise(edges))


def _situations(log: Log, rows: Ints, by_context: bool) -> list[Situations]:
    """In pieces, since a policy works on an array of draws for each arm of each situation."""
    return [piece for whole in log.situations(rows, by_context=by_context) for piece in _pieces(whole)]


def _pieces(whole: Situations) -> Iterator[Situations]:
    step = max(1, _ENTRIES_AT_ONCE // whole.entries.shape[1])
    for start in range(0, len(whole.examples), step):
        part, inside = slice(start, start + step), whole.of_row // step == start // step
        entries = whole.entries[part] if len(whole.entries) > 1 else whole.entries
        yield Situations(whole.rows[inside], whole.of_row[inside] - start, whole.examples[part], entries)


def _ask(candidate: Candidate, situations: Situations, model: RewardModel, answers: Answers) -> None:
    log, rows = candidate.log, situations.rows
    slots = min(log.slots, situations.entries.shape[1])
    means = model.means[:slots, log.offers.bare[situations.entries]].transpose(1, 0, 2)
    shape = len(situations.examples), *means.shape[1:]
    probabilities = np.broadcast_to(candidate.probabilities(situations), shape)
    at = situations.of_row, log.slot[rows]
    answered = probabilities[at].any(axis=1)
    answers.chance[rows] = np.where(answered, probabilities[*at, log.place[rows]], np.nan)
    answers.predicted[rows] = np.vecdot(probabilities, means)[at]
