"""Runs a page of the manual as a reader would."""

import re
import shutil
import subprocess
import sys

import pytest

from tests.servers import ROOT, environment

_BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def run_page(path, service, folder):
    """Run the page's `sh` and `python` blocks in order, in one shell, and return what they print.

    Blocks of any other kind, such as `console`, `json` or `text`, are only shown.
    """
    if not shutil.which("curl"):
        pytest.skip("the manual uses curl")
    script = [
        "set -euo pipefail",
        f'python() {{ "{sys.executable}" "$@"; }}',
        'armwise() { python -m armwise "$@"; }',
    ]
    for kind, code in _BLOCK.findall((ROOT / path).read_text()):
        script.append(code if kind == "sh" else f"python - <<'END_OF_BLOCK'\n{code}END_OF_BLOCK")
    text = re.sub(r"(localhost|127\.0\.0\.1):8000", f"127.0.0.1:{service.port}", "\n".join(script))
    done = subprocess.run(
        ["bash", "-c", text],
        cwd=folder,
        env=environment(),
        capture_output=True,
        text=True,
        timeout=180,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
