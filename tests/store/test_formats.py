"""Run folders of every released format open, whole. Never regenerate these fixtures."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

FORMATS = sorted((Path(__file__).parent / "formats").glob("*.zip"))


@pytest.mark.parametrize("archive", FORMATS, ids=lambda path: path.stem)
@pytest.mark.parametrize("model", ["pls", "svm", "rf", "knn"])
def test_a_stored_run_still_serves_every_command(waac, archive, model):
    with zipfile.ZipFile(archive) as stored:
        stored.extractall()
    table = f"{model}.csv"
    for options, name in (([], "single"), (["--consensus"], "consensus")):
        found = pd.read_csv(io.StringIO(waac("predict", model, table, *options).stdout))
        pd.testing.assert_frame_equal(found, pd.read_csv(f"{model}.{name}.csv"), atol=1e-6)

    summary = json.loads(Path(model, "summary.json").read_text())
    (evaluation,) = json.loads(waac("evaluate", model, "--external", table, "--json").stdout)
    metric = summary["objective"]["metric"]
    assert np.isclose(evaluation["statistics"][metric], summary["statistics"]["external"][metric])
    scanned = json.loads(waac("scan", model, "--json").stdout)["chosen"]
    assert scanned["parameters"] == summary["parameters"]
    assert np.isclose(scanned["score"], summary["objective"]["score"], rtol=1e-2)
    waac("refit", model, "-o", "refitted.npz")
    waac("validate", model, "--folds", 2, "--permutations", 0)
    assert "Verdict" in Path(model, "report.html").read_text("utf-8")
