"""Plays every run of every policy of every case, on all cores. The seed alone decides the outcomes."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from armwise_lab.simulate.case import Case, Outcome

Outcomes = dict[str, list[Outcome]]
"""Of one case: by policy, in order of run."""


class _Task(NamedTuple):
    case: int
    policy: str
    run: int
    seed: int


_cases: Sequence[Case] = ()
"""A worker's copy, sent once rather than with each task."""


def play(
    cases: Sequence[Case], seed: int = 0, jobs: int = 1, on_run: Callable[[], None] = lambda: None
) -> list[Outcomes]:
    tasks = [
        _Task(place, policy, run, seed)
        for place, case in enumerate(cases)
        for run in range(case.runs)
        for policy in case.policies
    ]
    outcomes: list[Outcomes] = [{policy: [] for policy in case.policies} for case in cases]
    for task, outcome in zip(tasks, _results(cases, tasks, min(jobs, len(tasks))), strict=True):
        outcomes[task.case][task.policy].append(outcome)
        on_run()
    return outcomes


def cores() -> int:
    """Those that this process may use, which in a container can be far fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _results(cases: Sequence[Case], tasks: list[_Task], jobs: int) -> Iterator[Outcome]:
    if jobs <= 1:
        yield from (_play(cases, task) for task in tasks)
        return
    # The processes fill the cores, so threads inside them would only get in each other's way.
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    with multiprocessing.get_context("spawn").Pool(jobs, _start_worker, [cases]) as pool:
        yield from pool.imap(_play_in_worker, tasks, chunksize=len(tasks) // (200 * jobs) + 1)


def _start_worker(cases: Sequence[Case]) -> None:
    global _cases
    _cases = cases
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _play_in_worker(task: _Task) -> Outcome:
    return _play(_cases, task)


def _play(cases: Sequence[Case], task: _Task) -> Outcome:
    case = cases[task.case]
    world, rng = np.random.default_rng([task.seed, task.run]).spawn(2)
    return case.play(case.policies[task.policy], task.run, world, rng)
