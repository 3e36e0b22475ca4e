"""Search strategies, by the names that a spec's `search.method` takes."""

from waac_cli.search.antselect import Antselect
from waac_cli.search.baco import Baco
from waac_cli.search.base import Strategy
from waac_cli.search.genetic import Genetic
from waac_cli.search.grid import Grid
from waac_cli.search.modified_aco import ModifiedAco
from waac_cli.search.sffs import Sffs
from waac_cli.search.waac import Waac

STRATEGIES: dict[str, type[Strategy]] = {
    "waac": Waac,
    "baco": Baco,
    "genetic": Genetic,
    "antselect": Antselect,
    "modified_aco": ModifiedAco,
    "sffs": Sffs,
    "none": Grid,
}
