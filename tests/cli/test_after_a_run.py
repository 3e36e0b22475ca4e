"""The commands that take a finished run."""

import io
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from tests.samples import QUICK, sets, table
from waac_cli.cli import waac as commands


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    table().to_csv(folder / "t.csv", index=False)
    arguments = ["run", str(folder / "t.csv"), "--target", "y", "-o", str(folder / "r"), *QUICK]
    assert CliRunner().invoke(commands, arguments).exit_code == 0
    (folder / "t.csv").unlink()
    return folder / "r"


@pytest.fixture
def summary(waac, original):
    """The run, moved to runs/r, with new compounds beside it."""
    shutil.copytree(original, "runs/r")
    table(50, seed=1).to_csv("new.csv", index=False)
    return json.loads(Path("runs/r/summary.json").read_text())


def predicted(waac, *arguments):
    return pd.read_csv(io.StringIO(waac("predict", *arguments).stdout))


def test_the_model_file_alone_predicts_from_the_selected_columns_in_any_order(waac, summary):
    expected = predicted(waac, "runs/r", "new.csv")
    assert list(expected) == ["id", "predicted", "lower", "upper", "in_domain", "note"]
    shutil.move("runs/r/model.npz", "m.npz")
    shutil.rmtree("runs")
    pd.read_csv("new.csv")[[*summary["descriptors"][::-1], "id"]].to_csv("few.csv", index=False)
    waac("predict", "m.npz", "few.csv", "-o", "out.csv")
    pd.testing.assert_frame_equal(pd.read_csv("out.csv"), expected)


def test_predict_names_missing_descriptors_and_keeps_the_old_output(waac, summary):
    pd.read_csv("new.csv").drop(columns=["d0", "d1"]).to_csv("few.csv", index=False)
    Path("out.csv").write_text("earlier")
    message = waac("predict", "runs/r", "few.csv", "-o", "out.csv", code=2).stderr
    assert "d0" in message
    assert "d1" in message
    assert Path("out.csv").read_text() == "earlier"
    assert "is the input" in waac("predict", "runs/r", "new.csv", "-o", "new.csv", code=2).stderr


def test_predict_keeps_every_row_and_says_what_is_wrong_with_it(waac, summary):
    frame = pd.read_csv("new.csv")
    frame.iloc[1, 2:], frame.loc[2, "d0"], frame.loc[3, "d1"] = np.nan, np.nan, 1e6
    frame.to_csv("gaps.csv", index=False)
    rows = predicted(waac, "runs/r", "gaps.csv")
    assert rows.id.tolist() == frame.id.tolist()
    assert rows.predicted.isna().tolist()[:4] == [False, True, False, False]
    assert rows.note.notna().tolist()[:4] == [False, True, True, False]
    assert not rows.in_domain[3]
    as_json = json.loads(waac("predict", "runs/r", "gaps.csv", "--json").stdout)
    assert [row["predicted"] for row in as_json[:2]] == [pytest.approx(rows.predicted[0]), None]


def test_the_consensus_is_the_mean_of_the_repeats(waac, summary):
    each = [
        predicted(waac, f"runs/r/models/repeat-{k}.npz", "new.csv").predicted for k in (1, 2, 3)
    ]
    together = predicted(waac, "runs/r", "new.csv", "--consensus")
    np.testing.assert_allclose(together.predicted, np.mean(each, axis=0))
    assert (
        predicted(waac, "runs/r", "new.csv", "--consensus", "--level", 0.5).upper < together.upper
    ).all()


def test_evaluate_finds_runs_and_passes_over_those_that_do_not_fit(waac, summary):
    table().rename(columns={"y": "other"}).to_csv("o.csv", index=False)
    waac("run", "o.csv", "--target", "other", "-o", "runs/o", *QUICK, *sets("model.type=pls"))
    result = waac("evaluate", "--external", "new.csv", "--json", "-o", "residuals.csv")
    (evaluation,) = json.loads(result.stdout)
    assert evaluation["run"] == "runs/r"
    assert "runs/o" in result.stderr
    residuals = predicted(waac, "runs/r", "new.csv").predicted - pd.read_csv("new.csv").y
    assert evaluation["statistics"]["bias"] == pytest.approx(residuals.mean())
    np.testing.assert_allclose(pd.read_csv("residuals.csv").residual, residuals)
    assert "consensus" in waac("evaluate", "runs/r", "--external", "new.csv").stdout
    waac("evaluate", "runs/o", "--external", "new.csv", code=2)


def test_evaluate_does_not_count_training_compounds(waac, summary):
    table().to_csv("all.csv", index=False)
    (evaluation,) = json.loads(waac("evaluate", "--external", "all.csv", "--json").stdout)
    assert evaluation["statistics"]["n"] == 24
    assert evaluation["statistics"]["rmse"] == pytest.approx(
        summary["statistics"]["external"]["rmse"]
    )
    seen = pd.read_csv("runs/r/predictions.csv")["set"] == "train"
    table()[seen].to_csv("seen.csv", index=False)
    assert "Too few rows" in waac("evaluate", "--external", "seen.csv").stdout


def test_scan_holds_the_chosen_score(waac, summary):
    scan = json.loads(waac("scan", "runs/r", "--json").stdout)
    assert {"parameters": summary["parameters"], "score": summary["objective"]["score"]} in scan[
        "selected"
    ]
    assert scan["best"]["selected"]["score"] < scan["best"]["all"]["score"]
    assert len(pd.read_csv("runs/r/scan.csv")) == 2 * len(scan["all"])
    assert Path("runs/r/plots/scan.png").exists()


def test_validate_tells_signal_from_chance(waac, summary):
    result = json.loads(
        waac("validate", "runs/r", "--permutations", 4, "--folds", 3, "--json").stdout
    )
    assert result["verdict"]["predictive"] is True
    assert min(result["randomisation"]["shuffled_scores"]) > 2 * summary["objective"]["score"]
    rows = pd.read_csv("runs/r/validation.csv")
    assert len(set(rows.id)) == result["nested"]["statistics"]["n"] == 96
    rmse = np.sqrt(((rows.predicted - rows.observed) ** 2).mean())
    assert rmse == pytest.approx(result["nested"]["statistics"]["rmse"])


def test_refit_learns_from_the_external_rows_too(waac, summary):
    assert json.loads(waac("refit", "runs/r", "-o", "all.npz", "--json").stdout)["rows"] == 120
    table().to_csv("all.csv", index=False)
    external = pd.read_csv("runs/r/predictions.csv")["set"] == "external"
    errors = [
        (predicted(waac, m, "all.csv").predicted - table().y)[external].abs().mean()
        for m in ("all.npz", "runs/r")
    ]
    assert errors[0] < errors[1]
    waac("refit", "runs/r", "-o", "runs/r/model.npz", code=2)


def test_compare_shows_shared_descriptors(waac, summary):
    table().to_csv("t.csv", index=False)
    waac("run", "t.csv", "--target", "y", "-o", "pls", *QUICK, *sets("model.type=pls"))
    result = json.loads(waac("compare", "runs/r", "pls", "--json").stdout)
    assert {"d0", "d1", "d2"} <= set(result["shared_descriptors"])
    assert result["same_external_rows"]
    assert "optimistic" in waac("compare", "runs/r", "pls").stdout
    assert Path("compare.png").exists()
