"""The kinds of model, by their names in the spec."""

from waac_cli.models.base import Model
from waac_cli.models.forest import Forest
from waac_cli.models.knn import Neighbours
from waac_cli.models.pls import Pls
from waac_cli.models.svm import Svm

MODELS: dict[str, Model] = {"pls": Pls(), "svm": Svm(), "rf": Forest(), "knn": Neighbours()}
