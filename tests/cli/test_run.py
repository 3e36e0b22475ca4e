import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.samples import QUICK, TRUE, sets, table


def run(waac, *options, frame=None):
    (table() if frame is None else frame).to_csv("t.csv", index=False)
    return json.loads(waac("run", "t.csv", "--target", "y", *QUICK, *options, "--json").stdout)


def test_a_run_writes_the_folder_of_the_design(waac):
    summary = run(waac, "-o", "r")
    assert set(TRUE) <= set(summary["descriptors"])
    assert summary["verdict"]["predictive"] is True
    assert summary["search"]["candidates"] == 3 * 8 * 16 >= summary["search"]["fitted"]
    assert summary["objective"]["penalised"] == min(r["penalised"] for r in summary["repeats"])
    for name in (
        "data.npz",
        "model.npz",
        "models/consensus.npz",
        "models/repeat-3.npz",
        "report.html",
    ):
        assert Path("r", name).is_file()

    predictions = pd.read_csv("r/predictions.csv")
    external = predictions[predictions["set"] == "external"]
    np.testing.assert_allclose(predictions.residual, predictions.predicted - predictions.observed)
    statistics = summary["statistics"]
    assert statistics["external"]["n"] == len(external) == 24
    assert statistics["external"]["rmse"] == pytest.approx(np.sqrt((external.residual**2).mean()))
    assert statistics["external_consensus"]["mae"] == pytest.approx(
        (external.consensus - external.observed).abs().mean()
    )
    assert summary["baselines"]["mean"]["external"]["rmse"] > 2 * statistics["external"]["rmse"]

    descriptors = pd.read_csv("r/descriptors.csv")
    assert descriptors.descriptor[:3].tolist() == TRUE
    assert set(descriptors.descriptor[descriptors.selected]) == set(summary["descriptors"])
    history = pd.read_csv("r/history.csv")
    assert len(history) == 3 * 8
    assert (history.groupby(["repeat", "phase"]).best_objective.diff().dropna() <= 0).all()


def test_the_stored_spec_repeats_the_run_in_a_new_process_on_one_job(waac):
    first = run(waac, "-o", "r", "--jobs", 2)
    command = [sys.executable, "-m", "waac_cli", "run", "r/spec.yaml", "-o", "again", "--jobs", "1"]
    shown = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    assert "optimistic" in shown
    assert json.loads(Path("again/summary.json").read_text())["repeats"] == first["repeats"]
    assert Path("again/predictions.csv").read_text() == Path("r/predictions.csv").read_text()


def test_the_external_table_changes_no_model(waac):
    table(40, seed=1).to_csv("a.csv", index=False)
    other = table(15, seed=2).assign(d0=np.nan, d4=1e9)
    pd.concat([other, table().head(5)]).to_csv("b.csv", index=False)
    a, b = (run(waac, "-o", name, *sets(f"data.external={name}.csv")) for name in "ab")
    assert a["repeats"] == b["repeats"]
    assert b["statistics"]["external"]["n"] == 15
    assert waac("predict", "a", "a.csv").stdout == waac("predict", "b", "a.csv").stdout


@pytest.mark.parametrize("model", ["pls", "svm"])
def test_noise_is_not_called_predictive(waac, model):
    frame = table(60, 1000).assign(y=np.random.default_rng(5).normal(size=60))
    assert not run(waac, "-o", "r", *sets(f"model.type={model}"), frame=frame)["verdict"][
        "predictive"
    ]
    assert "Not predictive" in waac("validate", "r", "--permutations", 3).stdout


def test_without_external_rows_the_verdict_comes_from_withheld_ones(waac):
    summary = run(waac, *sets("data.external=none"))
    assert "external" not in summary["statistics"]
    assert "withheld" in summary["verdict"]["text"]
    paper = run(waac, *sets("data.external=none", "protocol=paper"))
    assert paper["verdict"]["predictive"] is None
    assert "protocol: paper" in paper["interval"]["why_none"]


@pytest.mark.parametrize("method", ["waac", "none"])
def test_intervals_cover_their_share_of_new_compounds(waac, method):
    table(2000, seed=3, noise=1).to_csv("new.csv", index=False)
    options = sets("model.type=pls", "data.external=new.csv", f"search.method={method}")
    summary = run(waac, *options, frame=table(600, noise=1))
    assert 0.86 < summary["statistics"]["external"]["interval_coverage"] < 0.94


def test_the_pls_equation_reproduces_the_predictions(waac):
    equation = run(waac, "-o", "r", *sets("model.type=pls"))["insight"]["equation"]
    frame = table()
    by_hand = equation["intercept"] + sum(
        frame[name].clip(*equation["limits"][name]) * slope
        for name, slope in equation["coefficients"].items()
    )
    np.testing.assert_allclose(by_hand, pd.read_csv("r/predictions.csv").predicted)


def test_correlated_descriptors_are_reported(waac):
    frame = table()
    frame["twin"] = -frame.d0 + frame.d3 / 50
    frame["echo"] = frame.d1 + frame.d4 / 50
    options = sets("search.keep=[d0, twin, d1]", "search.max_descriptors=3")
    insight = run(waac, *options, frame=frame)["insight"]
    assert [pair["descriptors"] for pair in insight["correlated_pairs"]] == [["d0", "twin"]]
    assert list(insight["stand_ins"]["d1"]) == ["echo"]


def test_a_log_model_predicts_in_the_original_unit(waac):
    frame = table()
    frame["y"] = 10 ** (frame.y / 4 - 3)
    summary = run(waac, "-o", "r", *sets("data.transform=log10", "model.type=pls"), frame=frame)
    assert summary["statistics"]["external"]["scale"] == "log10"
    predicted = pd.read_csv(io.StringIO(waac("predict", "r", "t.csv").stdout))
    assert np.abs(np.log10(predicted.predicted / frame.y)).mean() < 0.1
    assert (predicted.lower > 0).all()


@pytest.mark.parametrize("model", ["pls", "svm", "rf", "knn"])
@pytest.mark.parametrize("labels", [["-1", "+1"], ["low", "Mid", "HIGH"]])
def test_labels_come_back_as_they_were_typed(waac, model, labels):
    frame = table(labels=labels)
    summary = run(waac, "-o", "r", *sets(f"model.type={model}"), frame=frame)
    assert summary["statistics"]["external"]["balanced_accuracy"] > 0.6
    rows = pd.read_csv(io.StringIO(waac("predict", "r", "t.csv").stdout), dtype={"predicted": str})
    probabilities = rows[[f"p_{label}" for label in labels]]
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert (rows.predicted == frame.y).mean() > 0.7
    own = [row[f"p_{row.predicted}"] for _, row in rows.iterrows()]
    assert own == probabilities.max(axis=1).tolist()


def test_a_class_too_small_for_the_folds_is_named(waac):
    frame = table(labels=["a", "b"])
    frame.loc[:1, "y"] = "rare"
    frame.to_csv("t.csv", index=False)
    assert "rare" in waac("run", "t.csv", "--target", "y", code=2).stderr


def test_a_crowded_grid_and_a_winner_on_its_edge_are_pointed_out(waac):
    notes = run(
        waac, *sets("model.grid.C={from: 0.001, to: 0.012, step: 0.001}", "search.keep=[d0]")
    )["notes"]
    assert any("12 values for 16 ants" in note for note in notes)
    notes = run(waac, *sets("model.grid.C=[0.01, 0.02, 0.1]"))["notes"]
    assert any("C = 0.1 is the highest" in note for note in notes)


@pytest.mark.parametrize("position", range(6))
def test_the_fixed_models_equal_those_of_r(waac, real_data, position):
    folder = real_data / "karthikeyan"
    reference = json.loads((folder / "r_reference.json").read_text())[position]
    files = {
        "train": "internaltraining",
        "internal_test": "internaltest",
        "external": "externaltest",
    }
    data = {key: str(folder / f"{name}.csv") for key, name in files.items()}
    spec = {
        "protocol": "paper",
        "data": data | {"target": "mp", "descriptors": reference["descriptors"]},
        "model": {"type": reference["model"], "grid": reference["parameters"]},
        "search": {"method": "none"},
    }
    Path("s.yaml").write_text(json.dumps(spec))
    summary = json.loads(waac("run", "s.yaml", "--json").stdout)
    tolerance = {"pls": 0.001, "svm": 0.02}[reference["model"]]
    found = summary["objective"]["score"], summary["statistics"]["external"]["rmse"]
    assert found == pytest.approx(
        (reference["rmse_internal"], reference["rmse_external"]), abs=tolerance
    )
