import hashlib
import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

import pandas as pd
import pytest

from waac_cli.errors import WaacError

DATA = Path(__file__).parents[1] / "data"


@pytest.fixture
def served(tmp_path):
    (tmp_path / "served").mkdir()
    return tmp_path / "served"


@pytest.fixture
def prepare(served, monkeypatch):
    """The script, with every address turned to a loopback server of the `served` folder."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    spec = spec_from_file_location("prepare", DATA / "prepare.py")
    script = module_from_spec(spec)
    spec.loader.exec_module(script)
    handler = partial(SimpleHTTPRequestHandler, directory=served)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        script.RAW_FILES = [raw._replace(folder_url=url) for raw in script.RAW_FILES]
        yield script
        server.shutdown()


@pytest.fixture
def raw(prepare):
    return prepare.RAW_FILES[0]._replace(sha256=hashlib.sha256(b"right").hexdigest())


def test_a_download_replaces_a_damaged_copy_and_is_then_reused(prepare, raw, served, tmp_path):
    (served / raw.name).write_bytes(b"right")
    (tmp_path / raw.name).write_bytes(b"rig")
    assert prepare.downloaded(raw, tmp_path) == b"right"
    (served / raw.name).unlink()
    assert prepare.downloaded(raw, tmp_path) == b"right"


def test_a_download_with_another_hash_is_not_kept(prepare, raw, served, tmp_path):
    (served / raw.name).write_bytes(b"wrong")
    with pytest.raises(WaacError, match="SHA-256"):
        prepare.downloaded(raw, tmp_path)
    assert not (tmp_path / raw.name).exists()


def test_a_failed_download_says_where_to_put_a_copy(prepare, tmp_path, capsys):
    assert prepare.main(["--output", str(tmp_path)]) == 1
    assert f"Save a copy as {tmp_path / 'raw' / 'MeltingPoint.RData'}" in capsys.readouterr().err


@pytest.mark.parametrize(("name", "message"), [("x", "missing"), ("MeltingPoint.RData", "SHA-256")])
def test_a_wrong_source_folder_writes_nothing(prepare, tmp_path, capsys, name, message):
    (tmp_path / name).write_bytes(b"wrong")
    assert prepare.main(["--source", str(tmp_path), "--output", str(tmp_path / "out")]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_the_split_uses_every_row_once():
    split = json.loads((DATA / "karthikeyan_split.json").read_text())
    assert [len(rows) for rows in split.values()] == [1834, 917, 1375, 275]
    assert sorted(row for rows in split.values() for row in rows) == list(range(1, 4402))


def test_the_tables_equal_the_reference_ones(prepare, real_data, tmp_path):
    pytest.importorskip("rdata")
    if not (real_data / "raw").is_dir():
        pytest.skip("WAAC_DATA has no raw files")
    output = tmp_path / "out"
    assert prepare.main(["--source", str(real_data / "raw"), "--output", str(output)]) == 0
    made = list(output.glob("*/*"))
    assert len(made) == 8
    for path in made:
        expected = pd.read_csv(real_data / path.relative_to(output))
        table = pd.read_csv(path)
        pd.testing.assert_frame_equal(table, expected, check_dtype=False, check_exact=True)


@pytest.mark.parametrize(("name", "rows"), [("train", 1025), ("test", 257)])
def test_the_solubility_example_is_complete(name, rows):
    table = pd.read_csv(DATA / "solubility" / f"{name}.csv")
    assert table.columns[:3].tolist() == ["id", "smiles", "logS"]
    assert table["id"].nunique() == table["logS"].count() == rows
