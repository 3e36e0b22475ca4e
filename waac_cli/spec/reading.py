"""From a spec file, or a table and a target, to a Spec; and back to a file."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from waac_cli.data.keys import load_yaml, parse_overrides, validated
from waac_cli.data.settings import PATH_KEYS
from waac_cli.errors import InputError
from waac_cli.spec.protocols import merged
from waac_cli.spec.schema import Settings, Spec

SPEC_SUFFIXES = (".yaml", ".yml", ".json")
MOST_SPEC_BYTES = 5_000_000
LONGEST_FOLDER_NAME = 120


def read_spec(
    source: Path, target: str | None = None, seed: int | None = None, overrides: Sequence[str] = ()
) -> Spec:
    """The spec of a command line. Paths in a file are relative to it; those in --set are not."""
    over = parse_overrides(overrides)
    if target is not None:
        over = merged(over, {"data": {"target": target}})
    if seed is not None:
        over["seed"] = seed
    if source.suffix.lower() in SPEC_SUFFIXES:
        if source.stat().st_size > MOST_SPEC_BYTES:
            raise InputError(f"{source} is over {MOST_SPEC_BYTES:,} bytes, too large for a spec.")
        keys = load_yaml(source.read_bytes(), str(source))
        if not isinstance(keys, dict):
            raise InputError(f"{source} should hold 'key: value' lines; `waac init` prints a spec.")
    elif "target" not in (over.get("data") or ()):
        raise InputError(
            f"Say which column of {source} to predict, with --target COLUMN. "
            "(A spec's name ends in .yaml.)"
        )
    else:
        return spec_from_keys(merged({"data": {"train": source}}, over))
    try:
        return spec_from_keys(merged(keys, over), source.parent, relative_to_here=over)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


def spec_from_keys(
    keys: Mapping[str, Any], folder: Path = Path(), relative_to_here: Mapping[str, Any] = {}
) -> Spec:
    spec = validated(Spec, keys)
    places = [(spec.data, key, relative_to_here.get("data", {})) for key in PATH_KEYS]
    for section, key, typed_here in [*places, (spec, "output", relative_to_here)]:
        if isinstance(path := getattr(section, key), Path):
            setattr(section, key, (Path() if key in typed_here else folder) / path.expanduser())
    return spec


def default_output(
    source: Path, target: str | None = None, seed: int | None = None, overrides: Sequence[str] = ()
) -> Path:
    """runs/<name>, extended by the options, so that the runs of a shell loop do not collide."""
    stem = Path(source.name.removesuffix(".gz")).stem
    parts = [stem, target, None if seed is None else f"seed{seed}", *overrides]
    name = "-".join(filter(None, parts))
    safe = re.sub(r"[^\w.=+-]+", "_", name).encode()[:LONGEST_FOLDER_NAME].decode(errors="ignore")
    if safe != name and name != stem:
        safe += "-" + hashlib.sha256(name.encode(errors="replace")).hexdigest()[:6]
    return Path("runs", safe)


def spec_keys(spec: Spec, settings: Settings) -> dict[str, Any]:
    """Every key of a completed spec, with paths that hold from anywhere."""
    data = spec.data.model_dump(mode="json")
    for key in PATH_KEYS:
        if isinstance(path := getattr(spec.data, key), Path):
            data[key] = str(path.resolve())
    leading = {key: data[key] for key in ("train", "internal_test", "external", "target")}
    return {"protocol": settings.protocol, "data": leading | data} | settings.given()


def to_yaml(keys: Mapping[str, Any]) -> str:
    """Sections as blocks, and lists on one line."""

    class Dumper(yaml.SafeDumper):
        pass

    def inline(dumper: yaml.SafeDumper, values: list[Any]) -> yaml.Node:
        return dumper.represent_sequence("tag:yaml.org,2002:seq", values, flow_style=True)

    Dumper.add_representer(list, inline)
    return yaml.dump(dict(keys), Dumper=Dumper, sort_keys=False, allow_unicode=True, width=100)
