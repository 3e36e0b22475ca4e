"""`waac init`: a commented spec with the defaults that a table would get."""

import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel

from waac_cli.data.load import load_dataset
from waac_cli.spec.protocols import complete
from waac_cli.spec.reading import spec_keys, to_yaml
from waac_cli.spec.schema import Spec
from waac_cli.wording import counted

USUAL_DATA_KEYS = (
    "train",
    "internal_test",
    "external",
    "target",
    "id",
    "task",
    "descriptors",
    "exclude",
    "transform",
)
ALWAYS_SET = ("protocol", "seed", "type", "method")


def template(spec: Spec, jobs: int) -> str:
    """Defaults are commented out, so that they follow a change of model, method or protocol."""
    dataset = load_dataset(spec.data, spec.seed, jobs)
    keys = spec_keys(spec, complete(spec, dataset))
    given = spec.model_dump(exclude_unset=True)
    keys["data"] = {
        key: value
        for key, value in keys["data"].items()
        if key in USUAL_DATA_KEYS or key in given["data"]
    } | {"target": dataset.schema.target, "id": dataset.schema.id, "task": dataset.schema.task}
    opening = [
        f"# {len(dataset.y):,} rows and {counted(len(dataset.names), 'usable descriptor')}. "
        "Save this as a .yaml file and give it to `waac run`.",
        "# Keys that are commented out show their defaults. Relative paths start at this file.",
    ]
    return "\n".join([*opening, *_lines(keys, given, Spec, "")]) + "\n"


def _lines(
    keys: Mapping[str, Any], given: Mapping[str, Any], section: type[BaseModel], indent: str
) -> Iterator[str]:
    for key, value in keys.items():
        field = section.model_fields[key]
        if not indent:
            yield ""
        if isinstance(value, dict):
            yield f"{indent}{key}:"
            yield from _lines(value, given.get(key, {}), field.annotation, indent + "  ")  # type: ignore[arg-type]
            continue
        yield from (f"{indent}## {line}" for line in textwrap.wrap(field.description or "", 90))
        mark = "" if key in given or key in ALWAYS_SET else "# "
        yield from (f"{indent}{mark}{line}" for line in to_yaml({key: value}).splitlines())
