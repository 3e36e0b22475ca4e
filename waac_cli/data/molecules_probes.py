"""Notice when another RDKit release computes a model's descriptors differently."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from waac_cli.data.molecules_descriptors import describe, descriptor_names
from waac_cli.data.molecules_rdkit import rdkit_version
from waac_cli.errors import InputError, listing

# Drugs, salts, and invented structures crowded with groups, so that no descriptor is always 0.
PROBES = (
    "CC(=O)Oc1ccccc1C(=O)[O-].[Na+]",
    "CN1CC[C@]23c4c5ccc(O)c4O[C@H]2[C@@H](O)C=C[C@H]3[C@H]1C5.Cl",
    "CC1(C)S[C@@H]2[C@H](NC(=O)C(N)c3ccccc3)C(=O)N2[C@H]1C(=O)O",
    "CN1C(=O)CN=C(c2ccccc2)c2cc(Cl)ccc21",
    "CCC1(c2ccc(N)cc2)C(=O)NC(=O)NC1=O",
    "COC(=O)C1=C(C)NC(C)=C(C(=O)OCCCCCC)C1c1ccccc1[N+](=O)[O-]",
    "NS(=O)(=O)c1cc(C(F)(F)F)c(NCc2ccco2)c(Br)c1Cc1nnn[nH]1",
    "c1ncc(-c2cnc(-c3ncc(-c4ccc(-c5ccc(I)cn5)s4)o3)s2)[nH]1",
    "C#CC(N=[N+]=[N-])C(C#N)C(N=C=O)C(N=C=S)C(SC#N)C(S)C(C=O)C(=NO)C(=O)C[N+](C)(C)C",
    "NC(=N)NCC(C(N)=N)C(NN)C(C=NN)C(N=O)C(N(C)O)C(N=NC)C(C(N)=O)COP(=O)(O)OC",
    "CS(=O)(=O)C1CC2(CC(=O)O2)C(N2CCOCC2)C(N2CCN(C(=O)OC)CC2)C1C1OC1C(C)(C)O",
    "[N-]=[N+]=Cc1ccc(C[N+]#N)cc1CC1(C)CC(C=S)CC(C)(C)N1[O]",
    "Oc1ccc(cc1)C(=O)NCCc1c[nH]c2ccccc12",
    "CC(Cl)(Cl)c1c(F)c(F)c(C[Si](C)(C)C)c(P(C)C)c1SC",
    "Cc1cc(cc([N+](=O)[O-])c1)C1CC(=O)OC1CCOC(=O)NC",
    "CC(C)(C)NCC(O)C1CCN(CCO)CC1C(F)(F)C(F)(F)C(F)(F)F",
)


def toolkit_record(names: Sequence[str]) -> dict[str, Any]:
    """RDKit's version, and what it gives for these descriptors on the probes, as plain JSON."""
    described = describe(PROBES, names)
    return {
        "rdkit": rdkit_version(),
        "probes": list(PROBES),
        "values": {
            name: [None if np.isnan(value) else float(value) for value in column]
            for name, column in zip(described.names, described.x.T, strict=True)
        },
    }


def check_toolkit(record: dict[str, Any], needed: Sequence[str]) -> None:
    """Refuse an RDKit that lacks a needed descriptor or gives other values than the record."""
    known = set(descriptor_names())
    lacking = [name for name in needed if name not in known]
    recorded = record["values"]
    now = describe(record["probes"], [n for n in needed if n in known and n in recorded])
    changed = [
        name
        for name, column in zip(now.names, now.x.T, strict=True)
        if not np.allclose(column, np.array(recorded[name], float), atol=1e-6, equal_nan=True)
    ]
    faults = [f"lacks {listing(lacking)}"] if lacking else []
    faults += [f"computes {listing(changed)} differently"] if changed else []
    if faults:
        raise InputError(
            f"The model was built with RDKit {record['rdkit']}, and the installed RDKit "
            f"{rdkit_version()} {' and '.join(faults)}. Build the model again, or install that "
            f"release: pip install rdkit=={record['rdkit']}"
        )
