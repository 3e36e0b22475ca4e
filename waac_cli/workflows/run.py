"""`waac run`: claim a folder, search, and write the results."""

import hashlib
import json
import logging
from pathlib import Path
from typing import Any

from waac_cli.data.archive import dataset_to_arrays
from waac_cli.data.load import load_dataset
from waac_cli.data.settings import PATH_KEYS
from waac_cli.engine.delivery import repeats_of_run
from waac_cli.engine.problem import Problem
from waac_cli.errors import InputError, listing
from waac_cli.spec.protocols import complete
from waac_cli.spec.reading import spec_keys, to_yaml
from waac_cli.spec.schema import Spec
from waac_cli.store import files
from waac_cli.store.folder import FORMAT, RunFolder
from waac_cli.version import __version__
from waac_cli.wording import counted
from waac_cli.workflows import advice
from waac_cli.workflows.execution import Execution, stored_problem
from waac_cli.workflows.results import write_results

logger = logging.getLogger(__name__)


def run(spec: Spec, output: Path, execution: Execution, force: bool = False) -> RunFolder:
    """Start, continue or just reopen the run. With `only_repeat` the folder stays unfinished."""
    folder = RunFolder(output)
    record = {"inputs": _input_hashes(spec), "given": _digest(spec, spec.given())}
    problem = None
    if _obstacle(folder, record) or not (folder / "data.npz").exists():
        problem = _read_problem(spec, execution)
        settings = problem.settings.given()
        record |= {"completed": _digest(spec, settings, record["inputs"]), "settings": settings}
        _refuse_unless(force, folder, record)
    if folder.finished and not _obstacle(folder, record):
        logger.info("%s already holds this run, finished.", folder)
    else:
        _search(folder, spec, record, problem or stored_problem(folder), execution, force)
    if folder.finished and not execution.only_repeat and not (folder / "report.html").exists():
        from waac_cli.report.page import write_report

        write_report(folder)
    return folder


def _search(
    folder: RunFolder,
    spec: Spec,
    record: dict[str, Any],
    problem: Problem,
    execution: Execution,
    force: bool,
) -> None:
    repeats = execution.share_of(problem, repeats_of_run(problem))
    with execution.team(problem) as team, execution.workers(problem, team) as workers:
        if "settings" in record:
            _claim(folder, spec, record, problem, force)
        with folder.logging():
            _announce(problem, team.jobs)
            states = execution.finish(problem, repeats, workers, team, folder)
            if execution.only_repeat:
                logger.info("Repeat %d is done.", execution.only_repeat)
                return
            at_once = min(max(workers.capacity(), 1), len(states))
            seconds = sum(state.seconds for state in states.values()) / at_once
            with folder.locked():
                if not folder.finished:  # another job may have come first
                    folder.remove_leftovers()
                    write_results(folder, problem, states, team, seconds)
                folder.checkpoints().clear()
            logger.debug("Finished.")


def _read_problem(spec: Spec, execution: Execution) -> Problem:
    def computing(done: int, total: int) -> None:
        execution.progress(done, total, "computing descriptors")

    dataset = load_dataset(spec.data, spec.seed, execution.cores, computing)
    problem = Problem(dataset, complete(spec, dataset))
    problem.check()
    return problem


def _input_hashes(spec: Spec) -> dict[str, str]:
    hashes = {}
    for key in PATH_KEYS:
        if isinstance(path := getattr(spec.data, key), Path):
            if not path.is_file():
                raise InputError(f"data.{key}: there is no file {path}.")
            with path.open("rb") as stream:
                hashes[key] = hashlib.file_digest(stream, "sha256").hexdigest()
    return hashes


def _digest(spec: Spec, settings: dict[str, Any], inputs: dict[str, str] | None = None) -> str:
    """Of all that decides the result. Where the files lie does not."""
    data = spec.data.model_dump(exclude_defaults=True)
    data = {key: value for key, value in data.items() if not isinstance(value, Path)}
    text = json.dumps([data, settings, inputs], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()


def _obstacle(folder: RunFolder, record: dict[str, Any]) -> str:
    """Why the folder does not hold this run; nothing if it does."""
    if not folder.started:
        return "no run"
    try:
        held = folder.record()
    except InputError:
        return "a run whose run.json is damaged, or is of a later release"
    if held["inputs"] != record["inputs"]:
        return "a run on other data"
    if held["given"] != record["given"] and held["completed"] != record.get("completed"):
        return "a run of another spec"
    if held["release"] != __version__ and not folder.finished:
        return f"an unfinished run of waac {held['release']}, and this is {__version__}"
    return ""


def _refuse_unless(force: bool, folder: RunFolder, record: dict[str, Any]) -> None:
    strangers = [path.name for path in folder.written_files()]
    if strangers and not folder.started:
        raise InputError(
            f"{folder} is not a run folder, and a run would overwrite its {listing(strangers)}. "
            "Choose another --output."
        )
    if folder.started and not force and (obstacle := _obstacle(folder, record)):
        raise InputError(
            f"{folder} holds {obstacle}. Choose another --output, or replace it with --force."
        )


def _claim(
    folder: RunFolder, spec: Spec, record: dict[str, Any], problem: Problem, force: bool
) -> None:
    try:
        folder.path.mkdir(parents=True, exist_ok=True)
        (folder / ".lock").touch()
    except OSError as error:
        raise InputError(
            f"Cannot write to {folder}: {error.strerror}. Choose another --output."
        ) from None
    with folder.locked():
        _refuse_unless(force, folder, record)
        if _obstacle(folder, record):
            folder.clear()
            stamp = {"format": FORMAT, "release": __version__}
            files.write_json(folder / "run.json", stamp | record)
        if not (folder / "data.npz").exists():
            files.write_text(folder / "spec.yaml", to_yaml(spec_keys(spec, problem.settings)))
            files.write_arrays(folder / "data.npz", dataset_to_arrays(problem.dataset))


def _announce(problem: Problem, jobs: int) -> None:
    dataset, settings = problem.dataset, problem.settings
    for warning in dataset.account.get("warnings", []):
        logger.warning("%s", warning)
    for note in dataset.account.get("notes", []) + advice.crowded_parameters(problem):
        logger.info("%s", note)
    logger.info(
        "%s of %s: %s, %s external, %s. Searching by %s with %s, %s on %s.",
        dataset.schema.task.capitalize(), dataset.schema.target,
        counted(len(dataset.training), "training row"), f"{len(dataset.external):,}",
        counted(len(dataset.names), "descriptor"), settings.search.method, settings.model.type,
        counted(settings.search.repeats, "repeat"), counted(jobs, "core"),
    )  # fmt: skip
