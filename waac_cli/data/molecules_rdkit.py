"""Access to RDKit, which may not be installed."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from waac_cli.errors import InputError


def available() -> bool:
    try:
        import_module("rdkit.Chem")
    except ImportError:
        return False
    return True


def rdkit_version() -> str:
    with quiet_rdkit():
        return import_module("rdkit").__version__


@contextmanager
def quiet_rdkit() -> Iterator[None]:
    """Require RDKit and silence its log: each row carries its own reason instead."""
    if not available():
        raise InputError(
            "Working from structures needs RDKit, which is not installed. "
            "Install it beside waac with: pip install rdkit"
        )
    from rdkit import rdBase

    with rdBase.BlockLogs():
        yield
