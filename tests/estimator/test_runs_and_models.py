"""Python and the command line give the same runs, models and predictions."""

import io
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from click.testing import CliRunner

import waac_cli
from waac_cli import InputError, WAACClassifier, WAACRegressor, load_model
from waac_cli.cli import predict, run

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def without_reports(monkeypatch):
    """Drawing would take most of these tests' time."""
    from waac_cli.report import page

    def write_report(folder):
        (folder / "report.html").touch()

    monkeypatch.setattr(page, "write_report", write_report, raising=False)


def shell(module, *arguments):
    result = CliRunner().invoke(module.command, [*map(str, arguments), "--quiet"])
    assert result.exit_code == 0, (result.output, result.exception)
    return result.stdout


def shell_predictions(model, path):
    return pd.read_csv(io.BytesIO(shell(predict, model, path).encode()), engine="pyarrow")


@pytest.fixture
def spec(tmp_path, X, table):
    def keys(target, **more):
        X.join(table[target]).to_csv(tmp_path / "train.csv", index=False)
        data = {"train": str(tmp_path / "train.csv"), "target": target, "external": "none"}
        return {"data": data, "output": str(tmp_path / "run")} | more

    return keys


@pytest.mark.parametrize(
    ("kind", "target", "seed"), [(WAACRegressor, "value", None), (WAACClassifier, "kind", 5)]
)
def test_the_same_model_as_the_command(kind, target, seed, spec, X, table, quick, tmp_path):
    (tmp_path / "spec.yaml").write_text(yaml.safe_dump(spec(target, search=quick)))
    options = ["--seed", seed] if seed else []
    summary = json.loads(shell(run, tmp_path / "spec.yaml", "--json", *options))
    model = kind(random_state=seed, **quick).fit(X, table[target])
    assert model.settings_ == summary["settings"]
    assert model.descriptors_ == summary["descriptors"]
    assert model.parameters_ == summary["parameters"]
    assert model.objective_ == summary["objective"]["score"]

    expected = shell_predictions(tmp_path / "run", tmp_path / "train.csv")
    assert model.predict(X).tolist() == expected["predicted"].tolist()
    model.save(tmp_path / "saved.npz")
    saved = shell_predictions(tmp_path / "saved.npz", tmp_path / "train.csv")
    pd.testing.assert_frame_equal(saved, expected, check_exact=True)

    reopened = waac_cli.run(tmp_path / "spec.yaml", seed=seed)
    assert reopened.summary["search"] == summary["search"]
    for compounds in (X.iloc[:, ::-1], X[model.descriptors_].to_numpy(), tmp_path / "train.csv"):
        assert reopened.model.predict(compounds).tolist() == expected["predicted"].tolist()
    if kind is WAACClassifier:
        columns = [f"p_{label}" for label in model.classes_]
        np.testing.assert_array_equal(model.predict_proba(X), expected[columns])
        assert reopened.consensus.predict_proba(X).shape == (len(X), 3)


def test_a_mapping_with_options(spec, quick, tmp_path):
    keys = spec("value", search=quick)
    done = waac_cli.run(keys, seed=3, overrides=["model.type=pls"], output=tmp_path / "other")
    assert (done.summary["model"], done.summary["settings"]["seed"]) == ("pls", 3)
    assert load_model(done.path / "model.npz").descriptors == done.summary["descriptors"]
    with pytest.raises(InputError, match="another spec"):
        waac_cli.run(keys, output=done.path)
    with pytest.raises(InputError, match="no file"):
        waac_cli.run(tmp_path / "absent.yaml")


def test_the_time_limit_stops_an_endless_search(spec):
    keys = spec("value", search={"iterations": 10**9, "repeats": 1}, model={"type": "pls"})
    with pytest.raises(waac_cli.Stopped):
        waac_cli.run(keys, time_limit=0)


def test_rows_that_fail_keep_their_place(X, table, quick):
    model = WAACRegressor(model="pls", **quick).fit(X, table["value"]).model_
    rows = X[:3].set_axis(["a", "total", "c"]).astype(object)
    rows.loc["a"], rows.loc["c", "d1"] = None, "oops"
    predicted = model.predict_table(rows)
    assert predicted["predicted"].isna().to_dict() == {"a": True, "total": False, "c": True}
    assert predicted["predicted"].dtype == float
    assert "oops" in predicted.loc["c", "note"]
    for wrong, message in [(X.drop(columns="d1"), "d1"), ([[1] * 20], "shape"), (["C"], "SMILES")]:
        with pytest.raises(InputError, match=message):
            model.predict(wrong)


def test_a_model_of_an_array_takes_whole_rows(X, table, quick, tmp_path):
    x, y = X.to_numpy(), (table["value"] > 0).to_numpy(int)
    model = WAACClassifier(model="pls", **quick).fit(x, y)
    model.save(tmp_path / "model.npz")
    predicted = load_model(tmp_path / "model.npz").predict(x)
    np.testing.assert_array_equal(predicted, model.predict(x), strict=True)


def test_smiles(tmp_path, quick):
    pytest.importorskip("rdkit")
    molecules = pd.read_csv(ROOT / "data/solubility/test.csv")[["smiles", "logS"]][::6]
    molecules.to_csv(path := tmp_path / "molecules.csv", index=False)
    data = {"train": path, "target": "logS", "descriptors": ["MolLogP", "TPSA", "MolWt"]}
    keys = {"data": data, "model": {"type": "pls"}, "search": quick}
    model = waac_cli.run(keys, output=tmp_path / "run").model
    predicted = model.predict([*molecules["smiles"], "C(("])
    expected = shell_predictions(tmp_path / "run", path)["predicted"]
    np.testing.assert_array_equal(predicted, [*expected, np.nan])


def test_importing_the_package_loads_nothing():
    code = "import sys, waac_cli; print(*(m for m in sys.modules if 'numpy' in m or 'waac' in m))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["waac_cli"]
    assert all(hasattr(waac_cli, name) for name in waac_cli.__all__)


def test_the_examples_in_the_docs(tmp_path, monkeypatch):
    (tmp_path / "data").symlink_to(ROOT / "data")
    monkeypatch.chdir(tmp_path)
    page, names = (ROOT / "docs/python.md").read_text(encoding="utf-8"), {}
    for block in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(block, names)
    assert len(names["predicted"]) == len(names["test"])
    assert names["stored"].descriptors == names["run"].summary["descriptors"]
