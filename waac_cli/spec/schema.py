"""Every key of a spec. Models and strategies declare their own; this assembles them.

A key that is left out is supplied by `protocols.complete`, not by the placeholders here.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    create_model,
    field_validator,
    model_validator,
)

from waac_cli.data.settings import DataSpec, Names
from waac_cli.models import MODELS
from waac_cli.models.base import Grid
from waac_cli.search import STRATEGIES
from waac_cli.search.base import StrategySettings
from waac_cli.spec.grid import GridSpec
from waac_cli.validation.metrics import METRICS

AnyCase = BeforeValidator(lambda word: word.lower() if isinstance(word, str) else word)
NullIsNone = BeforeValidator(lambda word: "none" if word is None else word)

if TYPE_CHECKING:
    ModelName = str
    MethodName = str
    MetricName = str
else:
    ModelName, MethodName, MetricName = (
        Annotated[Literal[tuple(registry)], AnyCase] for registry in (MODELS, STRATEGIES, METRICS)
    )


def _without_defaults(schema: dict[str, Any]) -> None:
    for field in schema["properties"].values():
        field.pop("default", None)


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", allow_inf_nan=False, defer_build=True, json_schema_extra=_without_defaults
    )

    @model_validator(mode="before")
    @classmethod
    def _empty_section(cls, given: Any) -> Any:
        return {} if given is None else given


class ModelSpec(Section):
    type: ModelName = Field("svm", description="The kind of model.")
    grid: GridSpec = Field(default_factory=GridSpec, description="The parameter values to search.")
    clip: float | None = Field(
        None, gt=0, description="Standardised values are kept within ± this; null for no limit."
    )
    class_weight: Annotated[Literal["balanced", "none"], AnyCase, NullIsNone] = Field(
        "none", description="balanced gives every class the same total weight in a fit."
    )

    @field_validator("grid", mode="before")
    @classmethod
    def _empty_grid(cls, given: Any) -> Any:
        return {} if given is None else given

    @property
    def values(self) -> Grid:
        return {name: values for name, values in self.grid if values}


class CommonSearchSpec(Section):
    method: Annotated[MethodName, NullIsNone] = Field("waac", description="The search strategy.")
    repeats: int = Field(1, ge=1, le=1000, description="Independent searches.")
    choose: Annotated[Literal["fewest", "best"], AnyCase] = Field(
        "fewest", description="The final model is the repeat with the fewest descriptors, or the "
        "best score.",
    )  # fmt: skip
    max_descriptors: int | None = Field(None, ge=1, description="A hard limit; null for none.")
    keep: Names = Field([], description="Descriptors that are always selected.")
    withhold: bool = Field(
        False,
        description="Each repeat leaves a slice of the training rows unseen, to calibrate "
        "prediction intervals.",
    )

    @property
    def strategy_settings(self) -> StrategySettings:
        """The keys of the chosen strategy. Those of the others are allowed, and have no effect."""
        settings = STRATEGIES[self.method].Settings
        given = self.model_dump(exclude_unset=True, include=set(settings.model_fields))
        return settings.model_validate(given)


if TYPE_CHECKING:
    SearchSpec = CommonSearchSpec
else:
    SearchSpec = create_model(
        "SearchSpec",
        __base__=CommonSearchSpec,
        __module__=__name__,
        **{
            name: (field.annotation, field)
            for strategy in reversed(STRATEGIES.values())
            for name, field in strategy.Settings.model_fields.items()
        },
    )


class ObjectiveSpec(Section):
    metric: MetricName = Field("rmse", description="What the search optimises.")
    validation: Annotated[Literal["holdout", "cv", "loo"], AnyCase] = Field(
        "cv",
        description="holdout scores on data.internal_test, or else on a third of the training "
        "rows; cv is k-fold; loo leaves out one compound at a time.",
    )
    folds: int = Field(5, ge=2, description="The folds of cv.")
    size_penalty: float = Field(
        0, ge=0, description="p: an error is multiplied by 1 + p × descriptors."
    )


class Settings(Section):
    """All that decides a result, given the data."""

    protocol: Annotated[Literal["recommended", "paper"], AnyCase] = Field(
        "recommended", description="Supplies every setting that the spec leaves out."
    )
    model: ModelSpec = Field(default_factory=ModelSpec, description="The model.")
    search: SearchSpec = Field(default_factory=SearchSpec, description="The search.")
    objective: ObjectiveSpec = Field(default_factory=ObjectiveSpec, description="The score.")
    interval_level: float = Field(
        0.9, gt=0, lt=1, description="The share of compounds that prediction intervals cover."
    )
    seed: int = Field(1, ge=0, lt=2**63, description="Decides the split, folds and searches.")

    def given(self) -> dict[str, Any]:
        """The keys that were set, as plain values."""
        return self.model_dump(mode="json", exclude_unset=True, include=set(Settings.model_fields))


class Spec(Settings):
    data: DataSpec = Field(description="The tables and the roles of their columns.")
    output: Path | None = Field(None, description="The run folder.")
