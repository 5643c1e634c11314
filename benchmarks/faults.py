"""Plays each fault in full under load, checks the books, and reports the slowest /choose.

python -m benchmarks.faults [--json] [SCENARIO ...]
"""

import argparse
from dataclasses import asdict, fields
from pathlib import Path
from tempfile import TemporaryDirectory

import orjson

from tests.faults.scenarios import SCENARIOS
from tests.faults.stage import Audit, Stage


def play(name: str) -> Audit:
    """Raises if a /choose fails, or a confirmed reward is lost or counts twice."""
    with TemporaryDirectory() as folder, Stage(Path(folder), full=True) as stage:
        return SCENARIOS[name](stage)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", help=f"Default: all of {', '.join(SCENARIOS)}.")
    parser.add_argument("--json", action="store_true")
    given = parser.parse_args()
    if unknown := set(given.scenarios) - SCENARIOS.keys():
        parser.error(f"there is no scenario named {unknown.pop()}")
    if not given.json:
        print(f"{'':18}", *[f"{each.name:>10}" for each in fields(Audit)])
    for name in given.scenarios or SCENARIOS:
        audit = asdict(play(name))
        if given.json:
            print(orjson.dumps({"scenario": name, **audit}).decode(), flush=True)
        else:
            slowest = f"{audit.pop('slowest') * 1000:7.0f} ms"
            print(f"{name:18}", *[f"{count:10,}" for count in audit.values()], slowest, flush=True)


if __name__ == "__main__":
    main()
