import json
import subprocess
import sys

import pytest

from tests.servers import environment


@pytest.mark.system
def test_two_replicas_keep_exact_books_and_find_clear_winners(tmp_path):
    rows = [f"{test},1000,{clicks}" for test in "xy" for clicks in (10, 30, 10)]
    (file := tmp_path / "tests.csv").write_text("\n".join(["test_id,impressions,clicks", *rows]))
    words = [sys.executable, "-m", "benchmarks.upworthy", file, "--period=0.06", "--json"]
    done = subprocess.run(words, env=environment(), capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    figures = json.loads(done.stdout)
    assert figures["service_decisions"] + figures["degraded"] == 2 * 50_000
    assert figures["service_rewards"] == figures["driver_rewards"]
    assert figures["duplicates"] > 0
    assert figures["even_split_regret"] == pytest.approx(2 * 50_000 * 0.02 * 2 / 3)
