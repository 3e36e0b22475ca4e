import errno
import itertools
import json
import os

import numpy as np
import pytest

from tests.batch.support import call, checkpoints, contents, result_of
from waac_cli.engine import scheduling
from waac_cli.errors import InputError
from waac_cli.store import files


def truncate(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def assert_one_error(outcome, code, *words):
    errors = [line for line in outcome.stderr.splitlines() if line.startswith("Error")]
    assert (outcome.exit_code, len(errors), outcome.stdout) == (code, 1, "")
    assert all(word in errors[0] for word in words)


@pytest.mark.parametrize("stage", ["latest", "finished", "*"])
def test_damaged_checkpoints_cost_only_time(study, expected, stage):
    study.stop_at(0.5)
    for path in checkpoints(study.out, stage):
        truncate(path)
    resumed = study.call()
    assert "is damaged" in resumed.stderr
    assert ("Continuing" in resumed.stderr) == (stage != "*")
    assert result_of(study.out) == expected


def test_a_changed_byte_is_noticed_or_harmless(tmp_path):
    path, arrays = tmp_path / "a.npz", {"x": np.arange(600.0), "y": np.ones(2)}
    files.write_arrays(path, arrays)
    whole, noticed = path.read_bytes(), 0
    for position in [*range(260), *range(len(whole) - 400, len(whole))]:
        path.write_bytes(whole[:position] + bytes([whole[position] ^ 8]) + whole[position + 1 :])
        try:
            with files.intact(path, "arrays"):
                read = files.read_arrays(path)
                same = [np.array_equal(read[name], arrays[name]) for name in arrays]
        except InputError:
            noticed += 1
        else:
            assert all(same)
    assert noticed > 400


def test_damaged_data_are_read_again_from_the_tables(study, expected):
    study.stop_at(0.5)
    truncate(study.out / "data.npz")
    assert_one_error(call("status", study.out), 2, "data.npz is damaged")
    assert "Continuing" in study.call().stderr
    assert result_of(study.out) == expected


@pytest.mark.parametrize("name", ["summary.json", "run.json", "model.npz", "data.npz"])
def test_a_damaged_file_of_a_finished_run_is_named_and_nothing_is_lost(study, table, name):
    study.run()
    truncate(study.out / name)
    before = contents(study.out)
    command = {
        "model.npz": ("predict", study.out, table),
        "data.npz": ("validate", study.out),
        "summary.json": (*study.arguments, "--force"),
        "run.json": study.arguments,
    }
    assert_one_error(call(*command[name]), 2, f"{name} is damaged")
    assert contents(study.out) == before


def test_a_model_of_a_newer_format_is_refused_by_name(study, table):
    path = study.run() / "model.npz"
    arrays = files.read_arrays(path)
    record = json.loads(arrays["model"].tobytes()) | {"format": 99, "release": "9.0"}
    files.write_arrays(path, arrays | {"model": files.json_array(record)})
    assert_one_error(call("predict", path, table), 2, "format 99", "waac 9.0", "Upgrade")


def test_a_disk_that_fills_at_each_write_in_turn(study, expected, monkeypatch):
    monkeypatch.setattr(scheduling, "TURN_SECONDS", 60)

    def fsync(_):
        if next(writes) >= room:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fsync)
    named = set()
    for room in itertools.chain([0, 1], itertools.count(1)):  # noqa: B007  # fsync reads it
        writes = itertools.count()
        if (outcome := study.call("-j1")).exit_code == 0:
            break
        assert_one_error(outcome, 1, str(study.out), "No space left")
        assert "Free some space" in outcome.stderr
        assert not list(study.out.rglob("*.tmp"))
        named |= {n for n in ("run.json", ".checkpoint", "summary.json") if n in outcome.stderr}
    assert len(named) == 3
    assert result_of(study.out) == expected


def test_an_unwritable_folder_fails_before_the_search(study):
    study.out.write_text("a file")
    refused = study.call()
    assert_one_error(refused, 2, "Cannot write to", "--output")
    assert "Searching" not in refused.stderr


def test_a_run_that_cannot_fit_in_memory_is_refused_with_the_remedy(study):
    assert_one_error(study.call("--memory", "100MB"), 2, "needs about", "--memory")
    assert not study.out.exists()


def test_a_huge_c_ends_and_is_not_passed_off_as_converged(study):
    keys = "model.type=svm", "search.method=none", "search.withhold=false"
    keys += "data.descriptors=[d4]", "model.grid.epsilon=0.01", "model.grid.gamma_scale=1"
    with pytest.raises(InputError, match="converge"):
        study.run(*keys, "model.grid.C=1e9")
    study.run(*keys, "model.grid.C=[1, 1e9]", force=True)
    summary = json.loads((study.out / "summary.json").read_text())
    assert (summary["parameters"]["C"], summary["search"]["unconverged"]) == (1, 3)
    assert any("did not converge" in warning for warning in summary["warnings"])
