import logging
import subprocess

import numpy as np
import pandas as pd
import psutil
import pytest

from tests.batch.support import Study, result_of
from waac_cli.engine import scheduling


def _brief_report(folder):
    (folder / "report.html").write_text("report")


@pytest.fixture(autouse=True)
def fine_grained(monkeypatch):
    """A checkpoint after every chunk of fits, and no time spent on figures."""
    monkeypatch.setattr(scheduling, "TURN_SECONDS", 0)
    monkeypatch.setattr(scheduling, "CHECKPOINT_SECONDS", -1)
    monkeypatch.setattr("waac_cli.report.page.write_report", _brief_report)
    monkeypatch.setattr(logging.getLogger("waac_cli"), "handlers", [])


@pytest.fixture(scope="session")
def table(tmp_path_factory):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(70, 12))).add_prefix("d")
    frame["y"] = 2 * frame.d0 - frame.d1 + frame.d2 * frame.d3 + rng.normal(size=70) / 3
    path = tmp_path_factory.mktemp("table") / "table.csv"
    frame.to_csv(path, index=False)
    return path


@pytest.fixture
def study(tmp_path, table):
    return Study.create(tmp_path, table)


@pytest.fixture(scope="session")
def expected(tmp_path_factory, table):
    """The result of the study, uninterrupted."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("waac_cli.report.page.write_report", _brief_report)
        return result_of(Study.create(tmp_path_factory.mktemp("whole"), table).run())


@pytest.fixture
def start():
    """Start processes that do not outlive the test."""
    processes = []

    def start(*command, **options):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        processes.append(psutil.Popen([str(word) for word in command], **streams | options))
        return processes[-1]

    yield start
    for process in processes:
        if process.poll() is None:
            for member in [*process.children(recursive=True), process]:
                member.kill()
        process.communicate()
