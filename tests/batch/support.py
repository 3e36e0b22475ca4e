"""Small runs, and ways to stop them and compare them."""

import json
import os
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from waac_cli.cli import waac
from waac_cli.errors import Stopped
from waac_cli.spec.reading import read_spec
from waac_cli.workflows.execution import Execution
from waac_cli.workflows.run import run

WAAC = (sys.executable, "-m", "waac_cli")
ENDLESS = ("--set", "search.iterations=10000000")
LOOPBACK = "127.0.0.1:0"


def call(*arguments):
    """The command line, in this process."""
    return CliRunner().invoke(waac, [str(a) for a in arguments], catch_exceptions=False)


def wait_until(condition):
    give_up_at = time.monotonic() + 180  # only a hang reaches this
    while not condition():
        assert time.monotonic() < give_up_at, "the condition never came true"
        time.sleep(0.01)


def once(condition, action):
    """Act from another thread as soon as the condition holds."""
    threading.Thread(target=lambda: (wait_until(condition), action()), daemon=True).start()


def result_of(folder):
    summary = json.loads((folder / "summary.json").read_text())
    tables = [(folder / name).read_text() for name in ("predictions.csv", "history.csv")]
    return summary["descriptors"], summary["parameters"], *tables


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def checkpoints(folder, stage="*"):
    return sorted(folder.glob(f"checkpoints/*.{stage}.checkpoint"))


def with_waac_on_path(*folders):
    path = os.pathsep.join([*map(str, folders), str(Path(sys.executable).parent), os.defpath])
    return os.environ | {"PATH": path}


@dataclass
class Study:
    """A spec file and the folder that it runs into."""

    spec: Path
    out: Path

    @classmethod
    def create(cls, folder, table):
        keys = {
            "data": {"train": str(table), "target": "y"},
            "model": {"type": "pls"},
            "search": {"method": "waac", "repeats": 3, "ants": 8, "iterations": 12,
                       "winnow_interval": 5, "withhold": True},
            "objective": {"validation": "cv", "folds": 3},
        }  # fmt: skip
        (folder / "study.yaml").write_text(yaml.safe_dump(keys))
        return cls(folder / "study.yaml", folder / "out")

    @property
    def arguments(self):
        return "run", str(self.spec), "--output", str(self.out)

    def call(self, *options):
        return call(*self.arguments, *options)

    def run(self, *overrides, out=None, force=False, **execution):
        spec = read_spec(self.spec, overrides=overrides)
        return run(spec, out or self.out, Execution(**{"jobs": 1} | execution), force).path

    def stop_at(self, share, *overrides, **execution):
        stop = threading.Event()

        def progress(done, total, detail=""):
            if done >= share * total:
                stop.set()

        with pytest.raises(Stopped):
            self.run(*overrides, stop=stop, progress=progress, **execution)
