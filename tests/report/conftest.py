import csv
import logging
import shutil

import numpy as np
import pytest
from click.testing import CliRunner

from waac_cli.cli import waac
from waac_cli.store.folder import RunFolder

NAMES = ["<b>", "$x_$", "_x", "分子量", "=sum", "long name " * 12 + "end"]
LABELS = ["007", "$a_$", "_low"]


def make_run(top, y, settings, *then):
    """A finished run whose report has not been drawn yet."""
    with (top / "table.csv").open("w", encoding="utf-8", newline="") as stream:
        rows = [[f"[red]${row}$", *X[row], value] for row, value in enumerate(y)]
        csv.writer(stream).writerows([["id", *NAMES, "<i>y"], *rows])
    folder = top / "run"
    options = [word for setting in settings.split() for word in ("--set", setting)]
    first = ["run", str(top / "table.csv"), "--target", "<i>y", "-o", str(folder), *options]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("waac_cli.report.page.write_report", lambda *_, **__: None)
        for words in (first, *([*command.split(), str(folder)] for command in then)):
            result = CliRunner().invoke(waac, [*words, "--jobs", "1", "--quiet"])
            assert result.exit_code == 0, result.output
    logging.getLogger("waac_cli").handlers.clear()
    return RunFolder(folder)


X = np.random.default_rng(0).normal(size=(80, len(NAMES)))
NOISE = np.random.default_rng(1).normal(size=80)
TINY = "model.type=pls search.iterations=4 search.winnow_interval=2 search.ants=12"


@pytest.fixture(scope="session")
def regression(tmp_path_factory):
    y = X[:, 0] + X[:, 1] + X[:, 3] + X[:, 4] + 0.1 * NOISE
    y[:2] += 3  # at least one of the two is a training row, and an outlier
    settings = f"{TINY} search.repeats=2 data.transform=log10"
    then = "scan", "validate --permutations 2 --folds 2"
    return make_run(tmp_path_factory.mktemp("regression"), 10**y, settings, *then)


@pytest.fixture(scope="session")
def classification(tmp_path_factory):
    y = np.array(LABELS)[np.digitize(X[:, 0] + 0.3 * NOISE, [-0.5, 0.5])]
    settings = f"{TINY} search.repeats=1 search.max_descriptors=1"
    return make_run(
        tmp_path_factory.mktemp("classes"), y, settings, "validate --permutations 0 --folds 2"
    )


@pytest.fixture(scope="session")
def noise(tmp_path_factory):
    settings = "model.type=pls search.method=none data.external=none"
    return make_run(tmp_path_factory.mktemp("noise"), NOISE, settings)


@pytest.fixture
def copy_of(tmp_path):
    return lambda folder: RunFolder(shutil.copytree(folder.path, tmp_path / "copy"))
