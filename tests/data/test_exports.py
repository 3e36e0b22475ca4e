"""Tables as their authors saved them."""

import pytest

from waac_cli.data.inspection import inspect_table
from waac_cli.data.load import load_dataset
from waac_cli.data.settings import DataSpec
from waac_cli.errors import InputError

UNINFORMATIVE = ("constant", "duplicate", "empty", "too many gaps")


@pytest.mark.parametrize(
    ("name", "target", "rows", "id_name", "descriptors"),
    [
        ("rdkit_logS.csv", "logS", 1290, "Unnamed: 0", 200),
        ("moe_bom.train.csv", "Log_MP_RATIO", 146, None, 478),
        ("padel_infinity_class.csv", "Inhibitor", 412, None, 160),
        ("padel_raw_infinity.csv", None, 21, "Name", 1875),
        ("padel_two_headers.csv", "TARGET", 43, "DATAID", 1875),
        ("dragonx_title_lines.dragon", None, 303, "MOL_ID", 900),
        ("r_write_csv.csv", None, 49, "Unnamed: 0", 454),
    ],
)
def test_right_reading(real_data, name, target, rows, id_name, descriptors):
    found = inspect_table(real_data / "exports" / name, {"target": target})
    idle = [why for why in found["left_out"].values() if why.startswith(UNINFORMATIVE)]
    assert (found["rows"], found["id"]) == (rows, id_name)
    assert len(found["descriptors"]) + len(idle) == descriptors


def test_dragon_with_its_activity_file(real_data):
    table = real_data / "exports" / "dragonx_title_lines.dragon"
    dataset = load_dataset(DataSpec(train=table, targets=table.with_suffix(".act"), target="y"), 1)
    assert (len(dataset.y), dataset.schema.classes) == (303, [0, 1])
    assert dataset.y[:4].tolist() == [0, 1, 1, 0]
    assert not (dataset.x == -999).any()


def test_moe_workbook(real_data):
    spec = DataSpec(train=real_data / "exports" / "moe_workbook.xlsx", target="Log_MP_RATIO")
    dataset = load_dataset(spec, 1)
    assert (len(dataset.training), len(dataset.external)) == (146, 37)
    assert not [name for name in dataset.names if name == "MP_RATIO" or name.startswith("$")]


def test_melting_ranges(real_data):
    path = real_data / "exports" / "ranges_boronic.xlsx"
    with pytest.raises(InputError, match=r"434 such rows.*data.ranges=midpoint"):
        inspect_table(path, {"target": "Melting Point"})
    found = inspect_table(path, {"target": "Melting Point", "ranges": "midpoint"})
    assert (found["rows_read"], found["rows"], found["descriptors"]) == (1295, 624, [])


def test_karthikeyan(real_data):
    folder = real_data / "karthikeyan"
    spec = DataSpec(
        train=folder / "internaltraining.csv",
        internal_test=folder / "internaltest.csv",
        external=folder / "externaltest.csv",
        target="mp",
    )
    dataset = load_dataset(spec, 1)
    assert dataset.x.shape == (4126, 198)
    assert not dataset.repeated.any()
