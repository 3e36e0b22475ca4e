"""Everything that starts from structures. RDKit is an extra, so it is imported only when used."""

from waac_cli.data.molecules_descriptors import Described, describe, descriptor_names, parents
from waac_cli.data.molecules_probes import check_toolkit, toolkit_record
from waac_cli.data.molecules_rdkit import available
from waac_cli.data.molecules_sdf import read_sdf
from waac_cli.data.molecules_structures import scaffolds

__all__ = [
    "Described",
    "available",
    "check_toolkit",
    "describe",
    "descriptor_names",
    "parents",
    "read_sdf",
    "scaffolds",
    "toolkit_record",
]
