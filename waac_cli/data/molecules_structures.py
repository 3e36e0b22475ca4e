"""From a SMILES as typed to its standardised parent structure."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from waac_cli.data.molecules_rdkit import quiet_rdkit

Molecule = Any  # rdkit.Chem.Mol

# Some descriptors take time in the fourth power of the atom count.
MAX_HEAVY_ATOMS = 300
MAX_SMILES_LENGTH = 10_000

# Acids that often outweigh the base in a salt, and that RDKit's own list lacks.
HEAVY_COUNTER_IONS = {
    "tosylate": "Cc1ccc(cc1)S(=O)(=O)O",
    "besylate": "c1ccccc1S(=O)(=O)O",
    "citrate": "OC(=O)CC(O)(CC(=O)O)C(=O)O",
    "tartrate": "OC(=O)C(O)C(O)C(=O)O",
    "malate": "OC(=O)CC(O)C(=O)O",
    "maleate or fumarate": "OC(=O)C=CC(=O)O",
    "succinate": "OC(=O)CCC(=O)O",
    "gluconate": "OCC(O)C(O)C(O)C(O)C(=O)O",
    "pamoate": "OC(=O)c1cc2ccccc2c(Cc2c(O)c(C(=O)O)cc3ccccc23)c1O",
}


class BadStructure(Exception):
    """Why one row has no usable structure."""


def standardised(smiles: object) -> tuple[str, Molecule]:
    """The parent's canonical SMILES and the parent: no salts or solvents, neutral where it can be.

    Tautomers, isotopes and stereochemistry stay as drawn. Call within `quiet_rdkit`.
    """
    from rdkit import Chem

    try:
        canonical = Chem.MolToSmiles(_parent(_parsed(smiles)))
    except (ValueError, RuntimeError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise BadStructure(f"RDKit cannot standardise the structure: {reason}") from error
    # Reading it back fixes the order of the atoms, on which some descriptors depend.
    parent = Chem.MolFromSmiles(canonical)
    if parent is None or not parent.GetNumHeavyAtoms():
        raise BadStructure("no usable structure is left after standardisation")
    return canonical, parent


def scaffolds(smiles: Sequence[str]) -> list[str]:
    """The Bemis-Murcko scaffold of each parent; "" without a ring or a usable structure."""
    with quiet_rdkit():
        return [_scaffold(text) for text in smiles]


def _scaffold(smiles: str) -> str:
    from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

    try:
        return MurckoScaffoldSmiles(mol=standardised(smiles)[1], includeChirality=False)
    except (BadStructure, ValueError, RuntimeError):
        return ""


def _parsed(smiles: object) -> Molecule:
    from rdkit import Chem

    text = smiles.strip() if isinstance(smiles, str) else ""
    if not text:
        raise BadStructure("no structure")
    if len(text) > MAX_SMILES_LENGTH:
        raise BadStructure(f"the SMILES is longer than the limit of {MAX_SMILES_LENGTH} characters")
    settings = Chem.SmilesParserParams()
    settings.sanitize = settings.removeHs = False
    settings.parseName = False  # or "CC O" would pass as ethane, named O
    # RDKit drops some stray characters without a word.
    molecule = Chem.MolFromSmiles(text, settings) if text.isascii() and text.isprintable() else None
    if molecule is None:
        raise BadStructure("not a valid SMILES")
    if (size := molecule.GetNumHeavyAtoms()) > MAX_HEAVY_ATOMS:
        raise BadStructure(f"{size} heavy atoms, over the limit of {MAX_HEAVY_ATOMS}")
    for atom in molecule.GetAtoms():
        if atom.GetAtomicNum() == 0:
            raise BadStructure("the structure has an unspecified atom (*)")
        atom.SetAtomMapNum(0)
    try:
        Chem.SanitizeMol(molecule)
    except Chem.MolSanitizeException as error:
        raise BadStructure(f"impossible structure: {' '.join(str(error).split())}") from error
    return molecule


def _parent(molecule: Molecule) -> Molecule:
    from rdkit.Chem.MolStandardize import rdMolStandardize

    parent = rdMolStandardize.Cleanup(molecule)
    for step in _steps_to_parent():
        parent = step(parent)
    lone_atom = parent.GetNumHeavyAtoms() == 1 < molecule.GetNumHeavyAtoms()
    if lone_atom and all(atom.GetSymbol() != "C" for atom in parent.GetAtoms()):
        raise BadStructure("an inorganic salt or metal complex has no parent structure")
    return parent


@cache
def _steps_to_parent() -> list[Callable[[Molecule], Molecule]]:
    from rdkit.Chem.MolStandardize import rdMolStandardize

    uncharge = rdMolStandardize.Uncharger().uncharge
    heavy = "".join(f"{name}\t{pattern}\n" for name, pattern in HEAVY_COUNTER_IONS.items())
    return [
        uncharge,
        rdMolStandardize.FragmentRemover(skip_if_all_match=True).remove,
        rdMolStandardize.FragmentRemoverFromData(heavy, skip_if_all_match=True).remove,
        rdMolStandardize.LargestFragmentChooser(preferOrganic=True).choose,
        uncharge,  # a charge that balanced a dropped ion can go now
    ]
