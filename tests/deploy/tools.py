"""The programs that check the files of deploy/."""

import shutil
import subprocess
import sys
from pathlib import Path

from tests.servers import ROOT, environment

DEPLOY = ROOT / "deploy"


def find(program):
    path = shutil.which(program, path=str(Path(sys.executable).parent)) or shutil.which(program)
    assert path, f"{program} is not installed; docs/deploy.md lists what these tests need"
    return path


def attempt(program, *words, **env):
    words = [find(program), *map(str, words)]
    return subprocess.run(words, env=environment(**env), capture_output=True, text=True, timeout=150)


def run(program, *words, **env):
    done = attempt(program, *words, **env)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
