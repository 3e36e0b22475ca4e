import json
import sys

import numpy as np
import pytest

from waac_cli.data import molecules, molecules_descriptors
from waac_cli.errors import InputError

pytest.importorskip("rdkit")


@pytest.mark.parametrize(
    "forms",
    [
        ["CC(=O)Oc1ccccc1C(=O)O", " OC(=O)C1=CC=CC=C1OC(C)=O ", "[Na+].[O-]C(=O)c1ccccc1OC(C)=O"],
        ["NCC(=O)O", "[NH3+]CC([O-])=O", "Cl.NCC(=O)O.O", "[H]N([H])[CH2:3]C(=O)O[K]"],
        ["CN(=O)=O", "[O-][N+](C)=O"],
        ["NCCS", "NCCS.Cc1ccc(cc1)S(=O)(=O)O", "[NH3+]CCS.[O-]C(=O)/C=C/C(=O)O.O"],
        ["OC(=O)CCC(=O)O", "[Na+].[Na+].[O-]C(=O)CCC(=O)[O-].O"],
    ],
)
def test_every_way_of_writing_a_compound_gives_the_same_values(forms):
    described = molecules.describe(forms)
    assert len(set(described.parents)) == 1
    assert np.isfinite(described.x).all()
    assert (described.x == described.x[0]).all()


def test_stereoisomers_are_different_compounds():
    assert len(set(molecules.parents(["C[C@H](N)C(=O)O", "C[C@@H](N)C(=O)O"]))) == 2


def test_named_descriptors_come_in_order_and_equal_the_full_set():
    full = molecules.describe(["CCO", "C[C@H](N)c1ccccc1"])
    backwards = molecules.describe(full.parents, full.names[::-1])
    assert (backwards.x[:, ::-1] == full.x).all()
    assert molecules.describe(["CCO"], ["TPSA", "MolWt"]).x[0] == pytest.approx([20.23, 46.069])


@pytest.mark.parametrize(
    ("smiles", "reason"),
    [
        ("", "no structure"),
        (float("nan"), "no structure"),
        ("C1CC", "not a valid SMILES"),
        ("CC O", "not a valid SMILES"),
        ("CCOé", "not a valid SMILES"),
        ("C(C)(C)(C)(C)C", "valence"),
        ("*CC*", "unspecified atom"),
        ("N[Pt](N)(Cl)Cl", "metal complex"),
        pytest.param("C" * 301, "limit of 300", id="huge"),
        pytest.param("C" * 100_000, "limit of 10000", id="endless"),
    ],
)
def test_a_bad_structure_costs_its_row_in_silence(smiles, reason, capfd):
    described = molecules.describe(["C", smiles, "O"], ["HeavyAtomCount"])
    np.testing.assert_array_equal(described.x[:, 0], [1, np.nan, 1])
    assert described.parents == ["C", "", "O"]
    assert reason in described.problems[1]
    assert described.problems[::2] == ["", ""]
    assert capfd.readouterr().err == ""


def test_an_undefined_value_is_a_gap():
    described = molecules.describe(["C[Sn](C)(C)C"], ["BCUT2D_CHGHI", "HeavyAtomCount"])
    np.testing.assert_array_equal(described.x, [[np.nan, 5]])
    assert described.problems == [""]


def test_an_unknown_descriptor_gets_a_suggestion():
    with pytest.raises(InputError, match="Did you mean 'MolWt'"):
        molecules.describe(["C"], ["molwt"])


def test_processes_give_the_same_rows_and_report_progress(monkeypatch):
    monkeypatch.setattr(molecules_descriptors, "WORK_PER_PROCESS", 1)
    smiles, seen = ["C" * (n % 17) for n in range(120)], []
    parallel = molecules.describe(smiles, ["MolWt"], 2, lambda *step: seen.append(step))
    serial = molecules.describe(smiles, ["MolWt"])
    np.testing.assert_array_equal(parallel.x, serial.x)
    assert parallel.problems == serial.problems
    assert seen == [(50, 120), (100, 120), (120, 120)]


def test_scaffolds():
    found = molecules.scaffolds(["Cc1ccccc1", "Cl.NCc1ccccc1", "CCO", "?"])
    assert found == ["c1ccccc1", "c1ccccc1", "", ""]


def test_the_probes_exercise_every_descriptor_and_pass_their_own_check():
    names = molecules.descriptor_names()
    record = json.loads(json.dumps(molecules.toolkit_record(names), allow_nan=False))
    molecules.check_toolkit(record, names)
    silent = {name for name, values in record["values"].items() if not any(values)}
    silent -= {"fr_prisulfonamd"}  # 0 for every probe in RDKit 2024
    assert silent <= {"SMR_VSA8", "SlogP_VSA9", "EState_VSA11"}  # bins that no usual atom is in


def test_only_needed_descriptors_that_changed_are_named():
    record = molecules.toolkit_record(["TPSA", "MolWt"])
    record["values"]["TPSA"][2] += 0.1
    molecules.check_toolkit(record, ["MolWt"])
    with pytest.raises(InputError, match="lacks Gone and computes TPSA differently"):
        molecules.check_toolkit(record, ["MolWt", "TPSA", "Gone"])


def test_without_rdkit_the_message_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "rdkit.Chem", None)
    assert not molecules.available()
    with pytest.raises(InputError, match="pip install rdkit"):
        molecules.describe(["C"])
