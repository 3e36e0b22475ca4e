"""Make the melting-point tables and the classification benchmarks from their public sources."""

import argparse
import hashlib
import io
import json
import re
import sys
from http.client import HTTPException
from pathlib import Path
from typing import NamedTuple
from urllib.request import urlopen

import pandas as pd
from sklearn.datasets import load_breast_cancer, load_wine

from waac_cli.errors import InputError, WaacError
from waac_cli.store.files import replacing

HERE = Path(__file__).parent
TIMEOUT_SECONDS = 60
MAX_DOWNLOAD_BYTES = 20_000_000


class RawFile(NamedTuple):
    name: str
    folder_url: str
    sha256: str

    @property
    def url(self) -> str:
        return f"{self.folder_url}/{self.name}"

    def matches(self, content: bytes) -> bool:
        return hashlib.sha256(content).hexdigest() == self.sha256


GITHUB = "https://raw.githubusercontent.com"
RAW_FILES = (
    RawFile(
        "MeltingPoint.RData",
        f"{GITHUB}/cran/QSARdata/cafc0537b59f6e36fd8e72d9bb647724944e4acd/data",
        "441e5a48f427fd99fb50c15f9986d329c9a5d0235e118f0a58e3761971ae8fcf",
    ),
    RawFile(
        "biodeg.csv",
        f"{GITHUB}/NaderNarcisse/QSAR-biodegradation/04ed9908fbca9a8c4e92c56bd14970071287f9ac",
        "c66ac1a23aba11fb166fd5054fea14ac97b8e4f7e4940ae679dc863d1cc4b3c9",
    ),
    RawFile(
        "dermatology.data",
        f"{GITHUB}/SeeNoBee/Machine-Learning/3ce2650360ca0f76c2ceccfa6091445d6f2c0259",
        "455eba77f72cd087ce54a5a266c514c5f34e85000c8689ad09e796d68ad45742",
    ),
)

# R turned MOE's signs and brackets into dots, and put ".1" after a name that then repeated.
MOE_NAMES = (
    (r"^logP\.o\.w\.$", "logP(o/w)"),
    (r"^PEOE_VSA\.(\d)\.1$", r"PEOE_VSA-\1"),
    (r"^PEOE_VSA\.(\d)$", r"PEOE_VSA+\1"),
    (r"\.\.1$", "-"),
    (r"\.$", "+"),
)


def from_folder(raw: RawFile, folder: Path) -> bytes:
    path = folder / raw.name
    if not path.is_file():
        raise InputError(f"{path} is missing. Save {raw.url} there.")
    content = path.read_bytes()
    if not raw.matches(content):
        raise InputError(f"{path} does not have the SHA-256 {raw.sha256}. Save {raw.url} there.")
    return content


def downloaded(raw: RawFile, folder: Path) -> bytes:
    """The file's content, fetched unless `folder` already holds a sound copy."""
    path = folder / raw.name
    if path.is_file() and raw.matches(content := path.read_bytes()):
        return content
    remedy = f"Save a copy as {path} and run this again."
    print(f"Downloading {raw.url}", file=sys.stderr)
    try:
        with urlopen(raw.url, timeout=TIMEOUT_SECONDS) as response:
            content = response.read(MAX_DOWNLOAD_BYTES)
    except (OSError, HTTPException) as error:
        raise WaacError(f"Could not download {raw.url}: {error}. {remedy}") from error
    if not raw.matches(content):
        raise WaacError(f"{raw.url} does not have the SHA-256 {raw.sha256}. {remedy}")
    save(path, content)
    return content


def moe_name(r_name: str) -> str:
    for pattern, replacement in MOE_NAMES:
        r_name = re.sub(pattern, replacement, r_name)
    return r_name


def melting_point_tables(content: bytes) -> dict[str, pd.DataFrame]:
    try:
        import rdata
    except ImportError as error:
        raise InputError("Reading the melting points needs rdata: pip install rdata") from error
    objects = rdata.conversion.convert(rdata.parser.parse_data(content, extension=".rda"))
    descriptors = objects["MP_Descriptors"].rename(columns=moe_name).reset_index(drop=True)
    ids = [f"mol{row + 1}" for row in descriptors.index]
    table = pd.DataFrame({"id": ids, "mp": objects["MP_Outcome"]}).join(descriptors)
    split = json.loads((HERE / "karthikeyan_split.json").read_text())
    return {name: table.iloc[[row - 1 for row in rows]] for name, rows in split.items()}


def benchmark_tables(contents: dict[str, bytes]) -> dict[str, pd.DataFrame]:
    tables = {}
    for name, load in (("wine", load_wine), ("breast_cancer", load_breast_cancer)):
        bundled = load(as_frame=True)
        tables[name] = bundled.data.assign(**{"class": bundled.target_names[bundled.target]})
    columns = json.loads((HERE / "benchmark_columns.json").read_text())
    for name, file, separator in (
        ("biodegradation", "biodeg.csv", ";"),
        ("dermatology", "dermatology.data", ","),
    ):
        stream = io.BytesIO(contents[file])
        tables[name] = pd.read_csv(stream, sep=separator, names=columns[name], dtype=str)
    return tables


def csv_text(table: pd.DataFrame) -> str:
    # Fifteen digits give back the published decimals, which R stored with a last bit astray.
    return table.to_csv(index=False, float_format="%.15g", lineterminator="\n")


def save(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def prepare(source: Path | None, output: Path) -> None:
    contents = {
        raw.name: from_folder(raw, source) if source else downloaded(raw, output / "raw")
        for raw in RAW_FILES
    }
    folders = {
        "karthikeyan": melting_point_tables(contents["MeltingPoint.RData"]),
        "benchmarks": benchmark_tables(contents),
    }
    for folder, tables in folders.items():
        for name, table in tables.items():
            path = output / folder / f"{name}.csv"
            save(path, csv_text(table).encode())
            print(f"{path}: {len(table):,} rows")


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", type=Path, metavar="DIR", help="take the raw files from here")
    parser.add_argument("--output", type=Path, metavar="DIR", default=HERE, help="default: data/")
    options = parser.parse_args(arguments)
    try:
        prepare(options.source, options.output)
    except (WaacError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return getattr(error, "exit_code", 1)
    return 0


if __name__ == "__main__":
    sys.exit(main())
