"""Spec keys as users type them: YAML, `--set key=value`, and one message when a key is wrong."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, TypeVar, get_args

import yaml
from pydantic import BaseModel, ValidationError

from waac_cli.errors import InputError, listing, suggestion

Settings = TypeVar("Settings", bound=BaseModel)

# YAML 1.1 would turn the column names NO, on, 007 and 1e3 into False, True, 7 and 1000.0.
# They stay text here, and pydantic converts text wherever a number or a flag is wanted.
_SCALARS = {
    "null": r"~|null|",
    "bool": r"true|True|false|False",
    "int": r"0|-?[1-9]\d{0,30}",
    "float": r"-?(\d+\.\d*|\.\d+)([eE][-+]?\d+)?|-?\d+[eE][-+]\d+",
    "merge": r"<<",
}
_MOST_VALUES = 200_000


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        None: [(f"tag:yaml.org,2002:{tag}", re.compile(f"({p})$")) for tag, p in _SCALARS.items()]
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    problem = f"the key '{key.value}' is given twice; keep one"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def load_yaml(text: str | bytes, source: str = "The spec") -> Any:
    """The YAML document in `text`. `source` names it in messages."""
    try:
        document = yaml.load(text, _Loader)
        _check_size(document, source)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        advice = (
            " Indent with spaces, and put quotes around a name that holds any of [ ] : , # * %."
            if isinstance(error, yaml.scanner.ScannerError | yaml.parser.ParserError)
            else ""
        )
        raise InputError(f"{source}{line}: {error.problem}.{advice}") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{source} is not YAML text: {str(error).splitlines()[0]}.") from None
    return document


def _check_size(document: Any, source: str) -> None:
    """Aliases can make a short text stand for an endless document."""
    pending, count = [document], 0
    while pending:
        value = pending.pop()
        if isinstance(value, dict | list):
            count += len(value)
            if count > _MOST_VALUES:
                raise InputError(f"{source} holds more than {_MOST_VALUES:,} values; shorten it.")
            pending.extend(value.values() if isinstance(value, dict) else value)


def parse_overrides(overrides: Sequence[str]) -> dict[str, Any]:
    """The nested mapping that `a.b=value` options stand for. The last of a key wins."""
    tree: dict[str, Any] = {}
    for override in overrides:
        key, equals, text = override.partition("=")
        *sections, leaf = parts = key.strip().split(".")
        if not equals or not all(parts):
            raise InputError(f"--set {override}: write KEY=VALUE, such as data.sheet=2.")
        branch = tree
        for section in sections:
            if not isinstance(branch.get(section), dict):
                branch[section] = {}
            branch = branch[section]
        branch[leaf] = _override_value(text.strip(" ") or text, f"--set {override}")
    return tree


def _override_value(text: str, source: str) -> Any:
    """Lists, mappings, quoted text and scalars are YAML; `% bound` or `Ki: nM` is just a name."""
    is_yaml = text[:1] + text[-1:] in ("[]", "{}", '""', "''") or any(
        re.fullmatch(pattern, text) for pattern in _SCALARS.values()
    )
    return load_yaml(text, source) if is_yaml else text


def data_overrides(overrides: Sequence[str]) -> dict[str, Any]:
    """The keys under `data`, for a command that reads a table and has no other settings."""
    tree = parse_overrides(overrides)
    section = tree.pop("data", {})
    if tree or not isinstance(section, dict):
        raise InputError(
            f"--set {next(iter(tree), 'data')}: this command takes only keys that start with "
            "'data.', such as data.sheet=2."
        )
    return section


def validated(model: type[Settings], mapping: Any, prefix: str = "") -> Settings:
    """`mapping` as a `model`, or one InputError that names the key under `prefix`."""
    try:
        return model.model_validate(mapping)
    except ValidationError as error:
        raise InputError(_describe(error, model, mapping, prefix.rstrip("."))) from None


def _describe(error: ValidationError, model: type[BaseModel], mapping: Any, prefix: str) -> str:
    problems = error.errors()
    # A misspelt key also makes the right one missing; the misspelling is the cause.
    first = next((p for p in problems if p["type"] == "extra_forbidden"), problems[0])
    path = _typed_path(first, mapping)
    key = ".".join(filter(None, [prefix, *path]))
    if first["type"] == "extra_forbidden":
        known = _keys_at(model, path[:-1])
        advice = suggestion(path[-1], known) or (f" Known: {listing(known, 40)}." if known else "")
        return f"Unknown key '{key}'.{advice}"
    if first["type"] == "missing":
        return f"The key '{key}' is required: add it to the spec, or give --set {key}=VALUE."
    if first["type"] == "value_error":
        cause = first["msg"].removeprefix("Value error, ").rstrip(".")
        return f"{key}: {cause}." if key else f"{cause}."
    if first["type"] in ("model_type", "dict_type"):
        return f"{key or 'The spec'} should hold 'key: value' lines, not {first['input']!r:.80}."
    alternatives = dict.fromkeys(
        p["msg"].removeprefix("Input should be ").split(", unable to")[0]
        for p in problems
        if _typed_path(p, mapping) == path
    )
    verb = " should be" if first["msg"].startswith("Input should be") else ":"
    return f"{key}{verb} {' or '.join(alternatives)}, but is {first['input']!r:.80}."


def _typed_path(problem: Mapping[str, Any], value: Any) -> list[str]:
    """The keys that lead to a problem, without the labels that pydantic gives union members."""
    path = []
    for part in problem["loc"]:
        if isinstance(value, Mapping) and part in value:
            path.append(str(part))
            value = value[part]
    return [*path, str(problem["loc"][-1])] if problem["type"] == "missing" else path


def _keys_at(model: type[BaseModel], path: Sequence[str]) -> list[str]:
    models = [model]
    for part in path:
        fields = [m.model_fields[part] for m in models if part in m.model_fields]
        models = [inner for field in fields for inner in _models_in(field.annotation)]
    return [field.alias or name for m in models for name, field in m.model_fields.items()]


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    for argument in get_args(annotation):
        yield from _models_in(argument)
    if not get_args(annotation) and hasattr(annotation, "model_fields"):
        yield annotation
