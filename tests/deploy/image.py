"""Replays the Dockerfile with no engine: a folder stands in for the root, and this Python for the base."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from string import Template

from tests.servers import ROOT, environment

_OWN_PATHS = re.compile(r"(?<![\w/])/(?=(src|opt/armwise|data|tmp)\b)")
_ONLY_NOTED = ("USER", "VOLUME", "EXPOSE", "HEALTHCHECK", "ENTRYPOINT", "CMD")


@dataclass
class Image:
    root: Path
    env: dict = field(default_factory=dict)
    said: dict = field(default_factory=dict)
    """The instructions that only describe how to run it."""
    owners: dict = field(default_factory=dict)
    workdir: Path = Path()

    def words(self, instruction):
        return json.loads(self.said[instruction][self.said[instruction].index("[") :])

    def run(self, *words, seconds=60, **env):
        return subprocess.run(
            words, cwd=self.workdir, env=self.env | env, capture_output=True, text=True, timeout=seconds
        )


def build(folder):
    """Each stage is built in the same place, as its files may name their own paths, and then set aside."""
    context, image, stages, name = _context(folder / "context"), None, {}, None
    for instruction, rest in _instructions():
        if instruction == "FROM":
            if image:
                stages[name] = image.root.rename(folder / name)
            image, name = _base(folder / "root"), rest.split()[-1]
            continue
        rooted = _OWN_PATHS.sub(f"{image.root}/", rest)
        if instruction == "RUN":
            done = image.run("sh", "-c", rooted, seconds=900)
            assert done.returncode == 0, done.stdout + done.stderr
        elif instruction == "COPY":
            _copy(rest, image, context, stages)
        elif instruction == "WORKDIR":
            image.workdir = Path(rooted)
            image.workdir.mkdir(exist_ok=True)
        elif instruction == "ENV":
            image.env |= dict(
                pair.split("=", 1) for pair in shlex.split(Template(rooted).substitute(image.env))
            )
        else:
            assert instruction in _ONLY_NOTED, f"{instruction} is not replayed"
            image.said[instruction] = rest
    return image


def _instructions():
    text = re.sub(r"^#.*\n", "", (ROOT / "Dockerfile").read_text(), flags=re.MULTILINE).replace("\\\n", "")
    return [line.split(maxsplit=1) for line in text.splitlines() if line]


def _base(root):
    root.mkdir()
    env = environment(PATH=os.pathsep.join([str(Path(sys.executable).parent), os.defpath]))
    del env["PYTHONPATH"]
    return Image(root, env)


def _context(folder):
    """What .dockerignore lets through. It shuts everything out, and then names what may come."""
    everything, *rules = re.findall(r"^[^#\n].*", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    assert everything == "*"
    unwanted = shutil.ignore_patterns(*[rule.removeprefix("**/") for rule in rules if rule[0] != "!"])
    folder.mkdir()
    for name in [rule[1:] for rule in rules if rule[0] == "!"]:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, folder / name, ignore=unwanted)
        else:
            shutil.copy(ROOT / name, folder)
    return folder


def _copy(rest, image, context, stages):
    flags = dict(re.findall(r"--(\w+)=(\S+)", rest))
    *sources, target = [word for word in rest.split() if not word.startswith("--")]
    image.owners[target] = flags.get("chown")
    destination = image.root / target[1:] if target[0] == "/" else image.workdir / target
    for name in sources:
        source = (stages[flags["from"]] if "from" in flags else context) / name.lstrip("/")
        if source.is_dir():
            shutil.copytree(source, destination, symlinks=True, dirs_exist_ok=True)
        else:
            shutil.copy(source, destination)
