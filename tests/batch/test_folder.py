import errno
import fcntl
import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.batch.support import call, checkpoints, contents, result_of
from waac_cli.errors import InputError


def at_once(study, *jobs):
    """Each job has its own lock object and its own files open, as a process would."""
    barrier = threading.Barrier(len(jobs))

    def job(options):
        barrier.wait()
        study.run(**options)

    with ThreadPoolExecutor(len(jobs)) as pool:
        list(pool.map(job, jobs))


@pytest.mark.parametrize("stale", [False, True])
def test_an_array_with_two_jobs_on_each_repeat(study, expected, stale):
    if stale:
        study.run("seed=2")
    at_once(study, *({"only_repeat": k, "force": stale} for k in (1, 2, 3, 1, 2, 3)))
    assert len(checkpoints(study.out, "finished")) == 3
    assert not (study.out / "summary.json").exists()
    assert "100% done" in study.call().stderr
    assert result_of(study.out) == expected
    assert not (study.out / "checkpoints").exists()


def test_a_plain_run_does_what_the_array_missed(study, expected):
    assert study.call("--only-repeat", 2).exit_code == 0
    assert "33% done" in study.call().stderr
    assert result_of(study.out) == expected


def test_plain_runs_at_once(study, expected):
    at_once(study, {}, {}, {"only_repeat": 3})
    assert result_of(study.out) == expected


def test_a_file_system_without_flock(study, expected, monkeypatch):
    def flock(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", flock)
    with pytest.warns(UserWarning, match="flock"):
        at_once(study, {}, {})
    assert result_of(study.out) == expected


def test_a_repeat_that_does_not_exist(study):
    refused = study.call("--only-repeat", 4)
    assert (refused.exit_code, "1 to 3" in refused.stderr) == (2, True)
    assert not study.out.exists()


def test_a_finished_run_is_reprinted_and_left_alone(study):
    first = study.call("--json")
    before = contents(study.out)
    for options in ([], ["--force"], ["--seed", 1], ["--jobs", 2, "--time-limit", "0s"]):
        assert study.call("--json", *options).stdout == first.stdout
    assert call("run", study.out / "spec.yaml", "-o", study.out, "--json").stdout == first.stdout
    assert study.call("--only-repeat", 1).exit_code == 0
    assert contents(study.out) == before


def test_force_continues_a_matching_run(study):
    study.stop_at(0.5)
    assert "Continuing from a checkpoint" in study.call("--force").stderr


def test_a_moved_run_and_table_continue(study, table, expected, tmp_path):
    study.stop_at(0.5)
    copy = shutil.copy(table, tmp_path / "renamed.csv")
    moved = study.out.rename(tmp_path / "moved")
    assert result_of(study.run(f"data.train={copy}", out=moved)) == expected


@pytest.mark.parametrize("cause", ["another spec", "other data"])
def test_another_run_is_refused_and_force_keeps_the_users_files(study, table, tmp_path, cause):
    study.run()
    own = {"notes.txt": b"a", "models/mine.npz": b"b", "plots/mine.png": b"c"}
    (study.out / "plots").mkdir(exist_ok=True)
    for name, text in (own | {"validation.json": b"{}"}).items():
        (study.out / name).write_bytes(text)
    (tmp_path / "fewer.csv").write_text("".join(table.read_text().splitlines(True)[:-1]))
    options = ["--set", "search.repeats=2"]
    if cause == "other data":
        options += ["--set", f"data.train={tmp_path / 'fewer.csv'}"]

    before, refused = contents(study.out), study.call(*options)
    assert (refused.exit_code, cause in refused.stderr) == (2, True)
    assert contents(study.out) == before
    assert study.call(*options, "--force").exit_code == 0
    after = contents(study.out)
    assert own.items() <= after.items()
    assert before.keys() - after.keys() == {"validation.json", "models/repeat-3.npz"}


@pytest.mark.parametrize("names", [["predictions.csv"], ["predictions.csv", "run.json"]])
def test_force_spares_a_folder_that_no_run_wrote(study, names):
    study.out.mkdir()
    for name in names:
        (study.out / name).write_text("{}")
    assert study.call("--force").exit_code == 2
    assert contents(study.out) == dict.fromkeys(names, b"{}")


def test_force_spares_the_input(study, table):
    study.run()
    inside = shutil.copy(table, study.out / "descriptors.csv")
    refused = study.call("--force", "--seed", 2, "--set", f"data.train={inside}")
    assert (refused.exit_code, "its input" in refused.stderr) == (2, True)
    assert inside.read_bytes() == table.read_bytes()


def test_a_job_whose_folder_was_replaced_writes_no_results_there(study, expected):
    def replace_it(*_):
        if not (study.out / "summary.json").exists():
            study.run(force=True)

    with pytest.raises(InputError, match="replaced during the search"):
        study.run("seed=2", progress=replace_it)
    assert result_of(study.out) == expected


def test_another_release_is_refused_only_while_unfinished(study, expected):
    def age():
        record = json.loads((study.out / "run.json").read_text())
        (study.out / "run.json").write_text(json.dumps(record | {"release": "0.1"}))

    study.stop_at(0.5)
    age()
    refused = study.call()
    assert (refused.exit_code, "waac 0.1" in refused.stderr) == (2, True)
    assert "Continuing" not in study.call("--force").stderr
    assert result_of(study.out) == expected
    age()
    assert "already holds this run" in study.call().stderr


def test_the_log_holds_every_job_even_when_quiet(study):
    assert study.call("--quiet", "--only-repeat", 1).stderr == ""
    study.call("--quiet")
    log = (study.out / "run.log").read_text()
    assert log.count("Started waac") == 2
    assert all(text in log for text in ("repeat-1: score", "repeat-3: score", "Finished."))
