import json

import pandas as pd
import pytest
from click.testing import CliRunner

from waac_cli.cli import waac

Chem = pytest.importorskip("rdkit.Chem")

TABLE = "id,SMILES,TPSA\n007,CCO,1.50\n008,C1CC,>2\n009,CCN.Cl,\n010,c1ccccc1,3\n011,CC(C)O,4\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.csv").write_text(TABLE)
    return tmp_path


def descriptors(*arguments):
    return CliRunner().invoke(waac, ["descriptors", *arguments])


def read(name):
    return pd.read_csv(name, dtype=str, keep_default_na=False)


def test_every_row_and_column_is_kept():
    result = descriptors("in.csv", "-o", "out.csv")
    assert result.exit_code == 0, result.output
    table = read("out.csv")
    assert table.iloc[:, :3].equals(read("in.csv"))
    assert table["HeavyAtomCount"].tolist() == ["3", "", "3", "6", "4"]
    assert table["note"].tolist()[:3] == ["", "not a valid SMILES", "computed for the parent CCN"]
    assert float(table["TPSA_rdkit"][0]) == pytest.approx(20.23)
    assert "row 2: not a valid SMILES" in result.stderr
    assert result.stdout == ""


def test_a_named_column_and_reading_keys(folder):
    (folder / "in.csv").write_text("CCO;CC\nCCN;CCCC\n")
    options = ["--smiles", "column2", "--set", "data.header=false", "--quiet", "--json"]
    result = descriptors("in.csv", "-o", "out.csv", *options)
    assert result.stderr == ""
    assert json.loads(result.stdout)["rows"] == 2
    assert read("out.csv")["HeavyAtomCount"].tolist() == ["2", "4"]


def test_the_first_molecule_is_never_lost_as_a_header(folder):
    (folder / "in.smi").write_text("CCO ethanol\nCC ethane\nc1ccccc1 benzene\n")
    refused = descriptors("in.smi", "-o", "out.csv")
    assert refused.exit_code == 2
    assert "data.header=false" in refused.stderr
    descriptors("in.smi", "-o", "out.csv", "--set", "data.header=false")
    assert read("out.csv")["column2"].tolist() == ["ethanol", "ethane", "benzene"]


def test_an_sd_file(folder):
    block = Chem.MolToMolBlock(Chem.MolFromSmiles("OCC"))
    (folder / "in.sdf").write_text(f"ethanol{block}> <SMILES>\nOCC\n\n> <bp>\n78\n\n$$$$\n")
    result = descriptors("in.sdf", "-o", "out.csv")
    assert result.exit_code == 0, result.output
    row = read("out.csv").iloc[0]
    assert row[["id", "smiles", "bp", "HeavyAtomCount"]].tolist() == ["ethanol", "CCO", "78", "3"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["in.csv", "-o", "./in.csv"], "is the input"),
        (["in.csv", "-o", "out.xlsx"], "written as CSV"),
        (["in.csv", "-o", "nowhere/out.csv"], "no folder nowhere"),
        (["in.csv", "-o", "out.csv", "--smiles", "id"], "no usable structure"),
        (["in.csv", "-o", "out.csv", "--smiles", "smile"], "SMILES"),
        (["absent.csv", "-o", "out.csv"], "absent.csv"),
    ],
)
def test_a_mistake_changes_no_file(folder, arguments, message):
    (folder / "out.csv").write_text("earlier")
    result = descriptors(*arguments)
    assert result.exit_code == 2
    assert message in result.stderr
    after = {path.name: path.read_text() for path in folder.iterdir()}
    assert after == {"in.csv": TABLE, "out.csv": "earlier"}
