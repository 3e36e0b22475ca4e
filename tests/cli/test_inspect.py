import json

import pytest
from click.testing import CliRunner

from waac_cli.cli import waac

TABLE = """name;[red]a;b;same;mp
one;1,5;7;1;100-102
two;0,5;2;1;80
three;2,5;9;1;95,5
four;3,5;3;1;n/a
five;0,1;4;1;120
"""


@pytest.fixture
def inspect(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text(TABLE)
    return lambda *options: CliRunner().invoke(waac, ["inspect", str(path), *options])


def test_a_spec_stands_for_its_training_table(tmp_path, waac):
    (tmp_path / "table.csv").write_text(TABLE)
    (tmp_path / "s.yaml").write_text("data: {train: table.csv, target: mp, ranges: drop}")
    found = json.loads(waac("inspect", "s.yaml", "--set", "data.exclude=b", "--json").stdout)
    assert (found["rows"], found["descriptors"]) == (3, ["[red]a"])


def test_json(inspect):
    found = json.loads(inspect("--target", "MP", "--set", "data.ranges=midpoint", "--json").stdout)
    assert (found["rows"], found["id"], found["target"]) == (4, "name", "mp")
    assert found["descriptors"] == ["[red]a", "b"]
    assert found["left_out"] == {"name": "id", "same": "constant"}


def test_text_needs_no_target_and_shows_names_as_typed(inspect):
    result = inspect("--set", "data.exclude=mp")
    assert result.exit_code == 0
    assert "[red]a, b" in result.stdout
    assert "constant" in result.stdout


def test_an_ambiguous_table_gets_one_message(inspect):
    result = inspect("--target", "mp")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "table.csv, row 2, 'mp': '100-102' is a range" in result.stderr
