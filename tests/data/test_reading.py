"""However a table was saved, it reads like the clean one, or stops with one message."""

import gzip
import io
import tempfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from waac_cli.data import delimited, table
from waac_cli.data.columns import checked, numbers_in
from waac_cli.data.load import load_dataset
from waac_cli.data.settings import DataSpec, TableSettings
from waac_cli.data.table import read_table
from waac_cli.data.writing import write_csv
from waac_cli.errors import InputError

NAN = np.nan
CLEAN = "id,a,b\n007,1.5,2\nx2,2.5,3\nx3,3.5,4\n"


def save_workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def read_text_table(path, keys):
    cells = read_table(path, TableSettings(**keys))
    return pd.DataFrame({name: cells.text(name) for name in cells.names}, dtype=object)


def values(path, names, **keys):
    options = TableSettings(**keys)
    cells = read_table(path, options)
    return np.array([checked(cells, n, numbers_in(cells, n, options), options) for n in names]).T


@pytest.fixture
def saved(tmp_path):
    def save(content, name="t.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


FORMS = {
    "semicolons, decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": 'id,a,b\n007,"1,5",2\nx2,"2,5",3\nx3,"3,5",4\n',
    "aligned": "id    a   b\n007   1.5  2\n x2   2.5  3\nx3    3.5  4  \n",
    "old Mac": CLEAN.replace("\n", "\r"),
    "sep line": "sep=|\n" + CLEAN.replace(",", "|"),
    "titles": "Melting points, batch 2\n\n" + CLEAN,
    "padded titles": "Export,,\n,,\n" + CLEAN,
    "remarks": "# made by x, y, z, w\n" + CLEAN + "# end\n",
    "Dragon titles": "dragonX: Descriptors\n3\t2\t2\n" + CLEAN.replace(",", "\t"),
    "two headers": "ID,INPUT,INPUT\n" + CLEAN,
    "units": CLEAN.replace("b\n", "b\n,g/mol,°C\n"),
    "empty rows": CLEAN.replace("\nx2", "\n\n,,\n  \nx2") + "\n\n",
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "trailing separator in rows only": "id,a,b\n007,1.5,2,\nx2,2.5,3,\nx3,3.5,4,\n",
    "spaces": 'id , a , b\n "007", 1.5 , 2\nx2 , 2.5,3\nx3,3.5,4',
    "header again": CLEAN.replace("x3", "id,a,b\nx3"),
    "total": CLEAN + "Total,7.5,9\n",
    "full width": CLEAN.replace("1.5", "１.５"),
}


@pytest.mark.parametrize("text", FORMS.values(), ids=FORMS)
def test_forms_read_like_the_clean_table(saved, text):
    frame = read_text_table(saved(text), {})
    assert list(frame) == ["id", "a", "b"]
    assert frame["id"].tolist() == ["007", "x2", "x3"]
    assert values(saved(text), "ab").tolist() == [[1.5, 2], [2.5, 3], [3.5, 4]]


ODD_NAMES = ["PEOE_VSA+2", "logP(o/w)", "F01[N-N]", "µ²", "a, b"]
NUMBERS = st.floats(-900, 1e12, allow_subnormal=False).map(lambda v: float(f"{v:.12g}"))
NUMBERS |= st.integers(-900, 10**6).map(lambda v: v / 1000)


@settings(max_examples=120)
@given(
    rows=st.lists(st.lists(NUMBERS | st.none(), min_size=5, max_size=5), max_size=8),
    delimiter=st.sampled_from(",;\t "),
    comma=st.booleans(),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    gap=st.sampled_from(["", "NA", "NaN", "?", "#N/A", "Infinity", "1.797e308"]),
    title=st.booleans(),
    suffix=st.sampled_from([".csv", ".txt", ".csv.gz", ".xlsx"]),
)
def test_any_saved_form_gives_the_same_matrix(
    rows, delimiter, comma, encoding, line_end, gap, title, suffix
):
    rows = [[0.25, -1.5, 3.0, 1.234, 5e-7], *rows]
    grid = [["Report"], []] * title + [["id", *ODD_NAMES]]
    grid += [[f"é{i}", *(gap if v is None else v for v in row)] for i, row in enumerate(rows)]

    def cell(value):
        text = repr(value).replace(".", ",") if comma and isinstance(value, float) else str(value)
        return f'"{text}"' if delimiter in text or not text else text

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"t{suffix}")
        data = line_end.join(delimiter.join(map(cell, row)) for row in grid).encode(encoding)
        if suffix == ".xlsx":
            save_workbook(path, data=grid)
        else:
            path.write_bytes(gzip.compress(data) if suffix.endswith("gz") else data)
        np.testing.assert_array_equal(values(path, ODD_NAMES), np.array(rows, float))
        assert read_text_table(path, {})["id"].tolist() == [f"é{i}" for i in range(len(rows))]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "", "NA", "n/a", "?", "#DIV/0!", "-inf", "1.7976931348623157E308"], [1] + [NAN] * 7),
        (["2", "float division by zero (MDEC-11)", "missing 3D coordinate"], [2, NAN, NAN]),
        (["1.5", "-999", "-3"], [1.5, NAN, -3]),
        (["-1010.5", "-999", "-3"], [-1010.5, -999, -3]),
        (["True", "FALSE", "true"], [1, 0, 1]),
        (["1,234.5", "2,000", "12"], [1234.5, 2000, 12]),
        (["1.234,5", "2.000", "0,5"], [1234.5, 2000, 0.5]),
        (["1,234", "0,125"], [1.234, 0.125]),
        (["1\u00a0234,5", "−2"], [1234.5, -2]),
    ],
)
def test_cells(saved, cells, expected):
    text = "id;a;b\n" + "".join(f"m{i};{cell};1\n" for i, cell in enumerate(cells))
    np.testing.assert_array_equal(values(saved(text), "a").ravel(), expected)


@pytest.mark.parametrize(
    ("text", "message", "keys", "expected"),
    [
        ("id;a\nx;1,234\ny;5\n", r"row 2, 'a'.*data.decimal", {"decimal": ","}, [1.234, 5]),
        ("id;a\nx;1,234\ny;5\n", r"data.decimal=point", {"decimal": "point"}, [1234, 5]),
        ("id,a\nx,1\ny,2..5\nz,3\n", r"row 3, 'a'.*stray_text", {"missing": "2..5"}, [1, NAN, 3]),
        ("id,a,b\nx,1,2\ny,2\nz,3,4\n", r"row 3: 2 cells.*ragged", {"ragged": "pad"}, [1, 2, 3]),
        ("id,a\nx,1\n2,4-D,2\nz,3\n", r"row 3: 3 cells.*ragged", {"ragged": "drop"}, [1, 3]),
        ("id,a,a\nx,1,2\ny,3,4\n", r"'a'.*repeated_names", {"repeated_names": "last"}, [2, 4]),
    ],
)
def test_ambiguity_names_its_remedy(saved, text, message, keys, expected):
    with pytest.raises(InputError, match=message):
        values(saved(text), "a")
    np.testing.assert_array_equal(values(saved(text), "a", **keys).ravel(), expected)


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (b"", "t.csv", "is empty"),
        (b"a,b\n", "t.csv", "no rows"),
        (b"1,2,x\n3,4,y\n", "t.csv", "data.header=false"),
        (b'a,b,c\n1,2,x\n3,4,"y\n5,6,z\n', "t.csv", "row 3: a quotation mark"),
        (b"id,y\na,1,5\nb,2,5\n", "t.csv", "row 2: 3 cells"),
        (b"\0\1\2\3", "t.csv", "not a text table"),
        (gzip.compress(CLEAN.encode())[:-12], "t.csv.gz", "damaged"),
        (CLEAN.encode(), "t.xlsx", "cannot be opened"),
        (b"a," * 100_001 + b"\n" + b"1," * 100_001, "t.csv", "100,000 columns"),
    ],
    ids=range(9),
)
def test_refusals(saved, content, name, message):
    with pytest.raises(InputError, match=message):
        read_table(saved(content, name), TableSettings())


def test_too_many_cells_are_refused(saved, monkeypatch):
    monkeypatch.setattr(table, "MOST_CELLS", 5)
    with pytest.raises(InputError, match="over the limit"):
        read_table(saved(CLEAN), TableSettings())


def test_r_row_names_and_numbers_as_names(saved):
    frame = read_text_table(saved('"a" "b"\n"m 1" 1 2\n"m 2" 3 4\n'), {})
    assert frame.to_numpy().tolist() == [["m 1", "1", "2"], ["m 2", "3", "4"]]
    assert list(frame)[1:] == ["a", "b"]
    spectra = "name,400,402,404,406,408\nx,1,3,2,5,4\ny,2,1,4,3,3\n"
    assert list(read_text_table(saved(spectra), {}))[1] == "400"


@pytest.mark.parametrize(
    "text",
    [
        "Author,Me\nYear,2020\n\nid,y\na,1\nb,2\nc,3\n",
        "id,bits,y\na,1;2;3;4;5,1\nb,2;3;4;5;6,2\nc,1;3;5;7;9,3\n",
    ],
)
def test_lookalikes_of_a_header_or_a_delimiter(saved, text):
    assert values(saved(text), "y").ravel().tolist() == [1, 2, 3]


def test_samples_in_columns(saved):
    path = saved("gene,s1,s2,s3,\nclass,ill,well,ill,\ng1,1,2,3,\ng2,4,5,6,\n")
    frame = read_text_table(path, {"samples_in_columns": True})
    assert frame.iloc[1].to_dict() == {"gene": "s2", "class": "well", "g1": "2", "g2": "5"}
    assert len(frame) == 3


def test_blocks_keep_rows_and_their_numbers(saved, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 100)
    rows = [f'"m\n{i}",{i}\n' if i % 7 == 0 else f"m{i},{i}\n" for i in range(400)]
    assert values(saved("id,a\n" + "".join(rows)), "a").ravel().tolist() == list(range(400))
    with pytest.raises(InputError, match="row 402, 'a'"):
        values(saved("id,a\n" + "".join(rows) + "z,oops\n"), "a")


def test_a_late_accent_still_decides_the_encoding(saved):
    text = "id,a\n" + "m,1\n" * 20_000 + "é,2\n"
    assert read_text_table(saved(text.encode("cp1252")), {})["id"].iloc[-1] == "é"


def test_sheets(tmp_path):
    first, second = [["k", "v"], [1, 2], [3, 4]], [["y", "a"], [1, 1.234], [2, "2,5"]]
    path = save_workbook(tmp_path / "t.xlsx", notes=[["Read me"]], first=first, second=second)
    assert read_table(path, TableSettings()).names == ["k", "v"]
    assert read_table(path, TableSettings(), ["Y"]).names == ["y", "a"]
    assert values(path, "a", sheet=3).ravel().tolist() == [1.234, 2.5]
    with pytest.raises(InputError, match="notes, first, second"):
        read_table(path, TableSettings(sheet="third"))


def test_written_csv_is_inert_and_reads_back(saved):
    ids = ["=1+1", "@x", "-1", "(+)-a, b", "'=q", "+", 'a"b']
    numbers = np.array([0.1 + 0.2, -1, NAN, 1e-300, 5, 6, 7])
    stream = io.StringIO()
    write_csv({"id": ids, "-logS": numbers}, stream)
    assert stream.getvalue().startswith("id,'-logS\n'=1+1,0.30000000000000004\n'@x,-1\n-1,\n")
    assert read_text_table(saved(stream.getvalue()), {})["id"].tolist() == ids
    np.testing.assert_array_equal(values(saved(stream.getvalue()), ["-logS"]).ravel(), numbers)


def test_a_table_loads_the_same_in_many_blocks(saved, monkeypatch):
    rng = np.random.default_rng(0)
    cells = ["1,5", "-999", "n/a", "2,25", "True", "float division by zero (MDEC-11)", "7", "8"]
    lines = [
        f"'=m{i};{rng.choice(cells)};{rng.integers(99)};g{i % 40};{rng.choice(['a', 'B', 'b', ''])}"
        for i in range(900)
    ]
    spec = DataSpec(
        train=saved("\n".join(["id;mixed;count;group;y", *lines])),
        target="y", groups="group", max_missing=0.9,
    )  # fmt: skip
    whole = load_dataset(spec, seed=1)
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 1000)
    pieces = load_dataset(spec, seed=1)
    assert (pieces.names, pieces.ids[0][:2]) == (["mixed", "count"], "=m")
    for name in ("x", "y", "ids", "sets", "groups"):
        np.testing.assert_array_equal(getattr(pieces, name), getattr(whole, name))
