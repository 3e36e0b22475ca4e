"""A model's grid in the spec: for each parameter one value, a list, or an inclusive range."""

import math
from decimal import Decimal
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, PlainValidator, WithJsonSchema, create_model

from waac_cli.models import MODELS
from waac_cli.models.base import Parameter, Value

MOST_VALUES = 1000


def _number(value: Any, allowed: str = "a number") -> float:
    try:
        if not isinstance(value, bool) and math.isfinite(number := float(value)):
            return number
    except (TypeError, ValueError):
        pass
    raise ValueError(f"{value!r:.60} is not {allowed}")


def _range(limits: dict[Any, Any]) -> list[float]:
    if not {"from", "to"} <= set(limits) <= {"from", "to", "step"}:
        raise ValueError(f"write a range as {{from: 1, to: 31, step: 2}}, not {limits!r:.80}")
    # In decimals, 0.01 and sixteen steps of 0.1 make exactly 1.61.
    first, last, step = (Decimal(str(_number(limits.get(k, 1)))) for k in ("from", "to", "step"))
    if step <= 0 or last < first:
        raise ValueError("a range needs a step above 0, and 'to' at or above 'from'")
    count = min(int((last - first) / step) + 1, MOST_VALUES + 1)
    return [float(first + position * step) for position in range(count)]


def _value(parameter: Parameter, given: Any) -> Value:
    word = str(given).lower().replace("-", "_").replace(" ", "_")
    if word in parameter.words:
        return word
    allowed = " or ".join(["a number"] * parameter.numeric + list(parameter.words))
    number = _number(given, allowed)
    if not parameter.numeric:
        raise ValueError(f"{given} is not {allowed}")
    if parameter.integer and not number.is_integer():
        raise ValueError(f"{given} is not a whole number")
    if parameter.above is not None and number <= parameter.above:
        raise ValueError(f"values must be above {parameter.above:g}, and {given} is not")
    if parameter.at_least is not None and number < parameter.at_least:
        raise ValueError(f"values must be at least {parameter.at_least:g}, and {given} is not")
    return parameter.decode(number)


def _field(parameter: Parameter) -> tuple[Any, Any]:
    def expand(given: Any) -> list[Value]:
        values = _range(given) if isinstance(given, dict) else given
        values = values if isinstance(values, list | tuple | range) else [values]
        if not 0 < len(values) <= MOST_VALUES:
            raise ValueError(f"give from 1 to {MOST_VALUES:,} values")
        return list(dict.fromkeys(_value(parameter, value) for value in values))

    number = {"type": "number"}
    one: list[Any] = [{"enum": list(parameter.words)}] if parameter.words else []
    one += [number] * parameter.numeric
    span = {
        "type": "object",
        "properties": dict.fromkeys(("from", "to", "step"), number),
        "required": ["from", "to"],
        "additionalProperties": False,
    }
    forms = [*one, {"type": "array", "items": {"anyOf": one}}, *[span] * parameter.numeric]
    annotation = Annotated[Any, PlainValidator(expand), WithJsonSchema({"anyOf": forms})]
    return annotation, Field(None, description=parameter.description)


_FIELDS: dict[str, Any] = {
    parameter.name: _field(parameter) for model in MODELS.values() for parameter in model.parameters
}
GridSpec: type[BaseModel] = create_model(
    "GridSpec", __config__=ConfigDict(extra="forbid", defer_build=True), **_FIELDS
)
