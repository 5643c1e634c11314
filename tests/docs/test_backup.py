import os
import re
import sys
from collections import defaultdict
from pathlib import Path

import pytest

from tests.docs.pages import run_page
from tests.servers import ROOT, Service, free_port, redis_binary

_END_WHAT_IS_STARTED = """```sh
trap 'kill $(jobs -p) || true; wait' EXIT
armwise() { exec "$PYTHON" -m armwise "$@"; }
```
"""


@pytest.mark.system
def test_a_reward_is_still_known_after_each_restore_and_the_move(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(redis_binary()).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("PYTHON", sys.executable)
    ports = defaultdict(lambda: str(free_port()))
    text = (ROOT / "docs/how-to/backup.md").read_text()
    page = tmp_path / "page.md"
    page.write_text(_END_WHAT_IS_STARTED + re.sub(r"\b(800[1-9]|638\d)\b", lambda port: ports[port[0]], text))

    with Service(tmp_path) as service:
        said = run_page(page, service, tmp_path)

    assert re.findall(r'"outcome":"(\w+)"', said) == ["accepted", "duplicate", "duplicate", "duplicate"]
