"""`waac run`: claim a folder, search, and write the results."""

import hashlib
import json
import logging
import tempfile
from pathlib import Path
from typing import Any

from waac_cli.data.archive import dataset_to_arrays
from waac_cli.data.load import load_dataset
from waac_cli.data.settings import PATH_KEYS
from waac_cli.data.table import MOST_BYTES
from waac_cli.engine.delivery import repeats_of_run
from waac_cli.engine.problem import Problem
from waac_cli.errors import InputError, Stopped, listing
from waac_cli.spec.protocols import complete
from waac_cli.spec.reading import spec_keys, to_yaml
from waac_cli.spec.schema import Spec
from waac_cli.store import files
from waac_cli.store.checkpoints import Checkpoints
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
    execution.keep_time(folder)
    record: dict[str, Any] = {"inputs": _input_hashes(spec), "given": _digest(spec, spec.given())}
    problem = None
    if _obstacle(folder, record):  # the spec may yet match, once its defaults are filled in
        problem = _read_problem(spec, execution)
        record |= _completion(spec, problem, record)
        _refuse_unless(force, folder, spec, record)
    # In this order, since a job that replaces a run removes its summary before its record.
    if not _obstacle(folder, record) and folder.finished:
        logger.info("%s already holds this run, finished.", folder)
    else:
        problem = problem or _stored_problem(folder) or _read_problem(spec, execution)
        record |= _completion(spec, problem, record)
        _search(folder, spec, record, problem, execution, force)
    if not execution.only_repeat and not (folder / "report.html").exists():
        from waac_cli.report.page import write_report

        with folder.locked():
            if not (folder / "report.html").exists():  # another job may have come first
                folder.remove_leftovers()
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
        checkpoints = _claim(folder, spec, record, problem, force)
        if folder.finished:  # by another job, while this one was reading
            return
        with folder.logging():
            _announce(problem, workers.capacity())
            states = execution.finish(problem, repeats, workers, team, folder, checkpoints)
            at_once = min(max(workers.capacity(), 1), len(states))
            seconds = sum(state.seconds for state in states.values()) / at_once
            with folder.locked():
                if obstacle := _obstacle(folder, record):
                    raise InputError(
                        f"{folder} was replaced during the search, and now holds {obstacle}. "
                        "Give each run its own --output."
                    )
                if execution.only_repeat:
                    logger.info("Repeat %d is done.", execution.only_repeat)
                    return
                if not folder.finished:
                    write_results(folder, problem, states, team, seconds)
                checkpoints.clear()
            logger.debug("Finished.")


def _stored_problem(folder: RunFolder) -> Problem | None:
    """Nothing if the stored data are missing or damaged: the tables then give them again."""
    if (folder / "data.npz").exists():
        try:
            return stored_problem(folder)
        except InputError:
            logger.warning("%s is damaged; reading the tables again.", folder / "data.npz")
            (folder / "data.npz").unlink(missing_ok=True)
    return None


def _read_problem(spec: Spec, execution: Execution) -> Problem:
    def computing(done: int, total: int) -> None:
        if execution.stop.is_set():
            raise Stopped
        execution.progress(done, total, "computing descriptors")

    dataset = load_dataset(spec.data, spec.seed, execution.cores, computing)
    problem = Problem(dataset, complete(spec, dataset))
    problem.check()
    return problem


def _inputs(spec: Spec) -> dict[str, Path]:
    return {key: path for key in PATH_KEYS if isinstance(path := getattr(spec.data, key), Path)}


def _input_hashes(spec: Spec) -> dict[str, str]:
    """The SHA-256 of each file, by its key. A file that the reader will refuse is passed over."""
    hashes = {}
    for key, path in _inputs(spec).items():
        if not path.is_file():
            raise InputError(f"data.{key}: there is no file {path}.")
        if path.stat().st_size <= MOST_BYTES:
            with path.open("rb") as stream:
                hashes[key] = hashlib.file_digest(stream, "sha256").hexdigest()
    return hashes


def _completion(spec: Spec, problem: Problem, record: dict[str, Any]) -> dict[str, Any]:
    settings = problem.settings.given()
    return {"completed": _digest(spec, settings, record["inputs"]), "settings": settings}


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
    except InputError as error:
        # A passing fault of the disk, or another program's run.json, gives --force no licence.
        if isinstance(error.__cause__, OSError) or not (folder / "data.npz").exists():
            raise
        return "a run whose run.json is damaged, or is of a later release"
    if held["inputs"] != record["inputs"]:
        return "a run on other data"
    if held["given"] != record["given"] and held["completed"] != record.get("completed"):
        return "a run of another spec"
    if held["release"] != __version__ and not folder.finished:
        return f"an unfinished run of waac {held['release']}, and this is {__version__}"
    return ""


def _refuse_unless(force: bool, folder: RunFolder, spec: Spec, record: dict[str, Any]) -> None:
    written = folder.written_files()
    if written and not folder.started:
        strangers = [path.name for path in written]
        raise InputError(
            f"{folder} is not a run folder, and a run would overwrite its {listing(strangers)}. "
            "Choose another --output."
        )
    if folder.started and not force and (obstacle := _obstacle(folder, record)):
        raise InputError(
            f"{folder} holds {obstacle}. Choose another --output, or replace it with --force."
        )
    if lost := {p.resolve() for p in written} & {p.resolve() for p in _inputs(spec).values()}:
        raise InputError(f"The run would overwrite its input {min(lost)}. Choose another --output.")


def _claim(
    folder: RunFolder, spec: Spec, record: dict[str, Any], problem: Problem, force: bool
) -> Checkpoints:
    try:
        folder.path.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder.path).close()
    except OSError as error:
        raise InputError(
            f"Cannot write to {folder}: {error.strerror}. Choose another --output."
        ) from None
    with folder.locked():
        _refuse_unless(force, folder, spec, record)
        if _obstacle(folder, record):
            folder.clear()
            stamp = {"format": FORMAT, "release": __version__}
            files.write_json(folder / "run.json", stamp | record)
        if not (folder / "data.npz").exists():
            files.write_text(folder / "spec.yaml", to_yaml(spec_keys(spec, problem.settings)))
            files.write_arrays(folder / "data.npz", dataset_to_arrays(problem.dataset))
        return folder.checkpoints()


def _announce(problem: Problem, cores: int) -> None:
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
        counted(settings.search.repeats, "repeat"), counted(cores, "core"),
    )  # fmt: skip
