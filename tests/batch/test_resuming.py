import json
import os
import shutil
import signal
import threading

import pytest

from tests.batch.support import (
    ENDLESS,
    WAAC,
    call,
    checkpoints,
    once,
    result_of,
    wait_until,
)
from waac_cli.cli import batch
from waac_cli.engine import scheduling
from waac_cli.engine.objective import Objective
from waac_cli.errors import Stopped
from waac_cli.search import STRATEGIES
from waac_cli.store.folder import RunFolder
from waac_cli.workflows import execution
from waac_cli.workflows import run as run_module
from waac_cli.workflows.execution import Execution
from waac_cli.workflows.validate import validate


@pytest.mark.parametrize("method", STRATEGIES)
def test_every_strategy_continues_to_the_uninterrupted_result(study, tmp_path, method):
    keys = f"search.method={method}", "search.repeats=2", "model.grid.components=[1, 2, 3]"
    for share in (0.2, 0.7):
        study.stop_at(share, *keys)
    assert checkpoints(study.out)
    assert result_of(study.run(*keys, jobs=2)) == result_of(study.run(*keys, out=tmp_path / "b"))


@pytest.mark.parametrize("replacing", [False, True])
def test_death_before_any_change_to_the_folder(study, expected, tmp_path, monkeypatch, replacing):
    """A copy taken just before each rename or removal is what kill -9 would leave."""
    if replacing:
        study.run("seed=2")
    copies = []

    def copy_first(change):
        def changed(path, *arguments, **options):
            name = str(arguments[0] if arguments else path)
            early = not checkpoints(study.out)
            wanted = early if replacing else ".previous." not in name and ".latest." not in name
            if name.startswith(str(study.out)) and wanted and os.path.lexists(path):
                copies.append(shutil.copytree(study.out, tmp_path / f"copy{len(copies)}"))
            change(path, *arguments, **options)

        return changed

    with monkeypatch.context() as patch:
        for change in ("replace", "unlink"):
            patch.setattr(os, change, copy_first(getattr(os, change)))
        study.run(force=replacing)
    assert any((copy / "summary.json").exists() for copy in copies)
    assert any(not (copy / "data.npz").exists() for copy in copies)
    monkeypatch.setattr(scheduling, "TURN_SECONDS", 1)
    for copy in copies:
        assert result_of(study.run(out=copy, force=replacing)) == expected
        assert (copy / "report.html").exists()
        assert not list(copy.rglob("*.tmp"))


def test_a_real_kill(study, start, tmp_path, monkeypatch):
    monkeypatch.setattr(scheduling, "TURN_SECONDS", 1)
    keys = "search.repeats=12", "search.iterations=200"
    process = start(*WAAC, *study.arguments, "-j1", *(f"--set={key}" for key in keys))
    wait_until(lambda: checkpoints(study.out) or process.poll() is not None)
    process.kill()
    assert process.wait() == -signal.SIGKILL
    assert result_of(study.run(*keys)) == result_of(study.run(*keys, out=tmp_path / "whole"))


@pytest.mark.parametrize(
    ("name", "code"), [("SIGTERM", 75), ("SIGUSR1", 75), ("SIGHUP", 75), ("SIGINT", 130)]
)
def test_a_signal_leaves_a_checkpoint(study, monkeypatch, name, code):
    if signal.getsignal(signal.Signals[name]) == signal.SIG_IGN and name == "SIGHUP":
        pytest.skip("under nohup")
    monkeypatch.setattr(scheduling, "CHECKPOINT_SECONDS", 1e9)  # only the stop saves
    monkeypatch.setattr(scheduling, "GRACE_SECONDS", 60)
    monkeypatch.setattr(batch, "PATIENCE_SECONDS", 60)
    searching, compute = threading.Event(), Objective.compute
    monkeypatch.setattr(Objective, "compute", lambda *a: searching.set() or compute(*a))
    once(searching.is_set, lambda: os.kill(os.getpid(), signal.Signals[name]))
    stopped = study.call(*ENDLESS)
    assert (stopped.exit_code, stopped.stdout) == (code, "")
    assert "same command again" in stopped.stderr
    assert checkpoints(study.out, "latest")
    assert "Ended: Stopped" in (study.out / "run.log").read_text()


@pytest.mark.parametrize(
    "stuck",
    [
        "import waac_cli.engine.objective as m; m.Objective.compute = stuck",
        "sys.meta_path.insert(0, SimpleNamespace(find_spec=lambda n, *_: n == 'numpy' and stuck()"
        " or None))",
    ],
    ids=["in a fit", "while importing"],
)
def test_a_signal_ends_a_process_whose_work_never_returns(study, start, stuck):
    program = (
        "import sys, threading; from types import SimpleNamespace\n"
        "def stuck(*_): print('stuck', flush=True); threading.Event().wait()\n"
        f"{stuck}\nfrom waac_cli.cli import main; main()"
    )
    process = start(WAAC[0], "-c", program, *study.arguments, "-j1")
    assert process.stdout.readline() == "stuck\n"
    process.terminate()
    assert process.wait() == 75
    assert "Traceback" not in process.stderr.read()


def test_a_chain_of_jobs_with_no_time_at_all_finishes(study, expected):
    codes = []
    while 0 not in codes:
        codes.append(study.call("--time-limit", "0s", "-j2").exit_code)
        assert len(codes) < 200
    assert set(codes[:-1]) == {75}
    assert result_of(study.out) == expected
    assert not (study.out / ".overrun").exists()


@pytest.mark.parametrize(
    ("owner", "step"),
    [(run_module, "load_dataset"), (Objective, "compute"), (run_module, "write_results")],
)
def test_a_slow_step_is_cut_short_once_and_then_seen_through(
    study, expected, monkeypatch, owner, step
):
    if step == "write_results":
        for repeat in (1, 2, 3):
            study.run(only_repeat=repeat)
    monkeypatch.setattr(scheduling, "TURN_SECONDS", 60)
    monkeypatch.setattr(scheduling, "GRACE_SECONDS", 0)
    monkeypatch.setattr(batch, "PATIENCE_SECONDS", 60)
    monkeypatch.setattr(execution, "OVERRUN_SECONDS", 1e9)
    original, released = getattr(owner, step), threading.Event()

    def outlast_the_limit(*arguments):
        monkeypatch.setattr(execution, "OVERRUN_SECONDS", 0)
        wait_until((study.out / ".overrun").exists)
        if step == "compute":
            released.wait()
        raise Stopped

    monkeypatch.setattr(owner, step, outlast_the_limit)
    first = study.call("--time-limit", "0s", "-j1")
    released.set()
    assert first.exit_code == 75
    assert "outlasts --time-limit" in first.stderr

    monkeypatch.setattr(owner, step, original)
    for _ in range(20):
        job = study.call("--time-limit", "0s", "-j1")
        assert "outlasts" not in job.stderr
        if job.exit_code == 0:
            break
    assert result_of(study.out) == expected


def test_validate_resumes_and_splits_over_an_array(study, tmp_path):
    study.run()
    whole, array = (shutil.copytree(study.out, tmp_path / name) for name in ("whole", "array"))
    options = "--permutations", 2, "--folds", 2, "--json"
    expected = json.loads(call("validate", whole, *options).stdout)

    stop = threading.Event()
    halfway = Execution(1, stop=stop, progress=lambda done, total, _: done > 5 and stop.set())
    with pytest.raises(Stopped):
        validate(RunFolder(study.out), 2, 2, halfway)
    resumed = call("validate", study.out, *options)
    assert "Continuing from a checkpoint" in resumed.stderr
    assert json.loads(resumed.stdout) == expected

    for repeat in (3, 1):
        assert call("validate", array, *options, "--only-repeat", repeat).exit_code == 0
    assert len(checkpoints(array, "finished")) == 8
    assert not (array / "validation.json").exists()
    assert json.loads(call("validate", array, *options).stdout) == expected


def test_status_gives_the_best_model_so_far_and_says_that_it_is_unfinished(study, table, tmp_path):
    study.stop_at(0)
    model = tmp_path / "so-far.npz"
    assert "0% done" in call("status", study.out).stdout
    assert "no model yet" in call("status", study.out, "-o", model).stderr

    study.stop_at(0.5)
    status = json.loads(call("status", study.out, "--json", "-o", model).stdout)
    assert not status["finished"]
    assert status["repeat_progress"][0] == 1 > status["repeat_progress"][1] > 0
    assert "d0" in status["descriptors"]
    assert "unfinished" in call("status", study.out).stdout
    predicted = call("predict", model, table)
    assert (predicted.exit_code, len(predicted.stdout.splitlines())) == (0, 71)
    assert "unfinished" in predicted.stderr
    assert "waac status" in call("predict", study.out, table).stderr

    study.run()
    assert json.loads(call("status", study.out, "--json").stdout)["finished"]
