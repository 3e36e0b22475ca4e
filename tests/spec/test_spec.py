import json
from pathlib import Path

import jsonschema
import pytest
import yaml

from tests.samples import QUICK, arrays, problem_of, sets, table
from waac_cli.spec.reading import default_output, read_spec

ROOT = Path(__file__).parents[2]
CONFIGS = sorted((ROOT / "configs").glob("*.yaml"))


def test_the_papers_protocol_is_the_published_one():
    svm = problem_of(*arrays(), protocol="paper").settings.given()
    assert svm["model"]["grid"]["C"] == list(range(1, 32, 2))
    assert svm["model"]["grid"]["epsilon"][::8] == [0.01, 0.81, 1.61]
    assert (svm["model"]["grid"]["gamma_scale"], svm["model"]["clip"]) == ([1], None)
    assert svm["objective"]["size_penalty"] == 0
    assert svm["search"] == {
        "method": "waac", "repeats": 10, "choose": "fewest", "max_descriptors": None, "keep": [],
        "withhold": False, "ants": 50, "iterations": 1500, "winnow_interval": 150,
        "winnow_threshold": 0.2, "guidance": 0, "exploration": 0,
    }  # fmt: skip
    pls = problem_of(*arrays(), protocol="paper", model={"type": "PLS"}).settings
    assert (pls.search.iterations, pls.search.winnow_interval) == (800, 100)


def test_the_recommended_protocol_keeps_one_descriptor_for_five_rows():
    assert problem_of(*arrays(42, 30)).settings.search.max_descriptors == 8
    assert problem_of(*arrays(), search={"method": "baco"}).settings.model.type == "rf"


def test_a_range_of_floats_includes_its_end():
    grid = read_spec(ROOT / "configs/karthikeyan-svm.yaml").model.values
    assert (len(grid["C"]), len(grid["epsilon"]), grid["epsilon"][-1]) == (16, 17, 1.61)


@pytest.mark.parametrize(
    ("override", "words"),
    [
        ("search.antz=5", "Did you mean 'ants'"),
        ("serach.ants=5", "Did you mean 'search'"),
        ("model.type=tree", "model.type"),
        ("model.grid.c=1", "Did you mean 'C'"),
        ("model.grid.C=-1", "above 0"),
        ("model.grid.C=[]", "from 1 to"),
        ("model.grid.C={from: 5, to: 1}", "at or above"),
        ("model.grid.C={from: 1, to: 1e9}", "1,000 values"),
        ("model.grid.components=3", "not a parameter of model.type svm"),
        ("search.ants=0", "search.ants"),
        ("search.keep=[d77]", "'d77' is not in the descriptor pool"),
        ("objective.metric=mcc", "does not apply to regression"),
        ("objective.size_penalty=nan", "objective.size_penalty"),
        ("data.external=absent.csv", "absent.csv"),
        ("data=3", "data"),
        ("seed=-1", "seed"),
    ],
)
def test_a_wrong_key_gets_one_message_before_anything_is_written(waac, override, words):
    table().to_csv("t.csv", index=False)
    Path("s.yaml").write_text("data: {train: t.csv, target: y}")
    assert words in waac("run", "s.yaml", "--set", override, code=2).stderr
    assert not Path("runs").exists()


def test_a_spec_cannot_run_code(waac):
    Path("s.yaml").write_text("data: !!python/object/apply:os.mkdir [made]")
    waac("run", "s.yaml", code=2)
    assert not Path("made").exists()


def test_paths_start_at_the_spec_but_those_of_options_start_here(tmp_path):
    (tmp_path / "s.yaml").write_text("data: {train: t.csv, target: y}\noutput: out")
    spec = read_spec(tmp_path / "s.yaml", overrides=["data.external=e.csv"])
    assert (spec.data.train, spec.output) == (tmp_path / "t.csv", tmp_path / "out")
    assert spec.data.external == Path("e.csv")


def test_default_folders_do_not_collide():
    assert default_output(Path("a/svm.yaml")) == Path("runs/svm")
    options = [("y",), ("y", 2), ("a/b",), ("a b",), ("y", None, ["a=[1]"]), ("y", None, ["a={1}"])]
    folders = {default_output(Path("t.csv"), *given) for given in options}
    assert len(folders) == len(options)
    assert {folder.parent for folder in folders} == {Path("runs")}


def test_init_prints_a_spec_that_runs_also_with_its_defaults_uncommented(waac):
    table().to_csv("t.csv", index=False)
    text = waac("init", "t.csv", "--target", "y").stdout
    Path("a.yaml").write_text(text)
    opening, body = text.split("\n\n", 1)
    Path("b.yaml").write_text(body.replace("## ", "##").replace("# ", ""))
    a, b = (json.loads(waac("run", s, *QUICK, "--json").stdout) for s in ("a.yaml", "b.yaml"))
    assert a["repeats"] == b["repeats"]
    assert "120 rows" in opening
    waac("run", "a.yaml", *QUICK, *sets("model.type=pls"))


@pytest.mark.parametrize("config", CONFIGS, ids=lambda path: path.name)
def test_the_configs_are_valid_for_waac_and_for_editors(waac, config):
    assert read_spec(config).data.target
    jsonschema.validate(yaml.safe_load(config.read_text()), json.loads(waac("schema").stdout))
