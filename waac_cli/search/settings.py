"""The settings that several strategies share, so that a key means the same in all of them."""

from typing import Annotated

from pydantic import Field

Ants = Annotated[int, Field(ge=1, le=10_000, description="Candidates in each iteration")]
Iterations = Annotated[int, Field(ge=1, description="Iterations in each repeat")]
Evaporation = Annotated[
    float, Field(ge=0, le=1, description="Share of the pheromone that is lost in each iteration")
]
Deposit = Annotated[
    float, Field(gt=0, le=1000, description="Pheromone laid for a model, per unit of its fitness")
]
