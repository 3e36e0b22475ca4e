"""Search strategies, by the names that a spec's `search.method` takes."""

from waac_cli.search.base import Strategy
from waac_cli.search.grid import Grid
from waac_cli.search.waac import Waac

STRATEGIES: dict[str, type[Strategy]] = {
    "waac": Waac,
    "none": Grid,
}
