import subprocess
import sys
from pathlib import Path

import pytest

from waac_cli.data.keys import data_overrides, load_yaml, parse_overrides, validated
from waac_cli.data.settings import DataSpec
from waac_cli.errors import InputError

REQUIRED = {"train": "t.csv", "target": "y"}


def test_names_stay_text_and_numbers_are_numbers():
    loaded = load_yaml("[1e3, 007, NO, on, 1:30, 2024-01-02, 1e-3, 0.5, 12, true, null]")
    assert loaded == ["1e3", "007", "NO", "on", "1:30", "2024-01-02", 0.001, 0.5, 12, True, None]


@pytest.mark.parametrize(
    ("text", "message"),
    [("a: 1\nb: 2\na: 3", "line 3: the key 'a' is given twice"), ("a: &x [*x]", "values")],
)
def test_bad_yaml(text, message):
    with pytest.raises(InputError, match=message):
        load_yaml(text)


def test_overrides():
    tree = parse_overrides(["data.target=% bound: a=b", "data.exclude=[a, 007]", "seed=2"])
    assert tree == {"data": {"target": "% bound: a=b", "exclude": ["a", "007"]}, "seed": 2}
    with pytest.raises(InputError, match="KEY=VALUE"):
        parse_overrides(["seed"])
    with pytest.raises(InputError, match=r"only keys that start with 'data.'"):
        data_overrides(["seed=2"])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"train": "t.csv", "taget": "y"}, "Unknown key 'data.taget'. Did you mean 'target'"),
        ({"train": "t.csv"}, "'data.target' is required"),
        (REQUIRED | {"ranges": "mean"}, "data.ranges should be 'error', 'midpoint' or 'drop'"),
        (REQUIRED | {"external": 20}, "data.external: 20 is not a table, none, or a fraction"),
        (REQUIRED | {"split": "group"}, "needs data.groups"),
    ],
)
def test_one_message_names_the_key(keys, message):
    with pytest.raises(InputError, match=message):
        validated(DataSpec, keys, "data")


@pytest.mark.parametrize(
    ("typed", "meant"), [(None, "none"), ("0.3", 0.3), ("e.csv", Path("e.csv")), ("None", "none")]
)
def test_external_survives_being_written_out(typed, meant):
    spec = DataSpec(**REQUIRED, external=typed)
    assert spec.external == meant
    assert DataSpec(**spec.model_dump(mode="json")) == spec


def test_heavy_libraries_are_imported_late():
    code = """
import sys, waac_cli.data.settings, waac_cli.data.keys
assert "pandas" not in sys.modules
import waac_cli.data.new_rows
print({"sklearn", "scipy", "numba", "rdkit"} & {*sys.modules})
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
