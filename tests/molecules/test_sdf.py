import gzip
import json

import pytest

from waac_cli.data.molecules import describe, read_sdf
from waac_cli.errors import InputError

Chem = pytest.importorskip("rdkit.Chem")


def record(smiles, title, **properties):
    block = Chem.MolToMolBlock(Chem.MolFromSmiles(smiles, sanitize=False))
    fields = "".join(f">  <{name}>  (1)\n{value}\n\n" for name, value in properties.items())
    return f"{title}{block}{fields}$$$$\n"


@pytest.mark.parametrize(
    ("name", "encode"),
    [
        ("a.sdf", str.encode),
        ("a.sdf.gz", lambda text: gzip.compress(text.encode("utf-8-sig"))),
        ("a.sdf", lambda text: text.replace("\n", "\r\n").encode("cp1252")),
        ("a.sdf", lambda text: text.removesuffix("\n\n$$$$\n").encode()),
    ],
)
def test_records_become_rows_of_text(tmp_path, name, encode):
    text = record("OCC", "007", mp="1.50", note="20 °C\ndry") + record("N", "", mp=">10", id="x")
    (tmp_path / name).write_bytes(encode(text))
    assert read_sdf(tmp_path / name) == {
        "id": ["007", "2"],
        "smiles": ["CCO", "N"],
        "mp": ["1.50", ">10"],
        "note": ["20 °C\ndry", ""],
        "id_property": ["", "x"],
    }


def test_a_bad_record_keeps_its_row_and_properties(tmp_path, capfd):
    broken = record("CC", "broken", mp=1).replace("V2000", "V9")
    path = tmp_path / "a.sdf"
    path.write_text(broken + record("C(C)(C)(C)(C)C", "crowded", mp=2) + record("C", "ok", mp=3))
    table = read_sdf(path)
    assert table["mp"] == ["1", "2", "3"]
    problems = describe(table["smiles"], []).problems
    assert problems[0] == "no structure"
    assert "valence" in problems[1]
    assert problems[2] == ""
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.sdf", b""), ("a.sdf", b"a,b\n1,2\n"), ("a.sdf.gz", gzip.compress(b"text" * 9)[:-9])],
    ids=["empty", "table", "cut short"],
)
def test_another_kind_of_file_is_refused(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=name):
        read_sdf(tmp_path / name)


def test_an_sd_file_trains_evaluates_and_predicts_like_its_smiles(tmp_path, waac):
    smiles = ["C" * n + end for n in range(1, 11) for end in ("O", "N", "Cl", "C(=O)O")]
    rows = [(s, f"m{i}", 10.0 * len(s) + i % 4 / 2) for i, s in enumerate(smiles)]
    (tmp_path / "a.sdf").write_text("".join(record(s, name, bp=bp) for s, name, bp in rows))
    lines = "".join(f"{name},{s},{bp}\n" for s, name, bp in rows)
    (tmp_path / "a.csv").write_text(f"id,smiles,bp\n{lines}")
    short = ["--set", "model.type=pls", "--set", "search.iterations=3", "--set", "search.repeats=2"]
    predictions = {}
    for kind in ("sdf", "csv"):
        waac("run", f"a.{kind}", "--target", "bp", "-o", kind, *short)
        predictions[kind] = waac("predict", kind, f"a.{kind}").stdout
    assert predictions["sdf"] == predictions["csv"]
    assert len(predictions["sdf"].splitlines()) == 1 + len(rows)
    (tmp_path / "new.sdf").write_text(record("CC(C)O", "a", bp=60) + record("CCO", "b", bp=30))
    (result,) = json.loads(waac("evaluate", "sdf", "--external", "new.sdf", "--json").stdout)
    assert result["statistics"]["n"] + len(result["repeated"]) == 2
