"""The manual's commands run, its keys are the schema's, and its links lead somewhere."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from waac_cli.cli import COMMANDS
from waac_cli.data.settings import DataSpec
from waac_cli.spec.grid import GridSpec
from waac_cli.spec.reading import read_spec
from waac_cli.spec.schema import ModelSpec, ObjectiveSpec, SearchSpec, Spec

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "data/README.md", *sorted((ROOT / "docs").glob("*.md"))]
SECTIONS = {
    "Top level": (Spec, "spec.md"),
    "`data`": (DataSpec, "input-files.md"),
    "`model`": (ModelSpec, "spec.md"),
    "`model.grid`": (GridSpec, "spec.md"),
    "`search`": (SearchSpec, "strategies.md"),
    "`objective`": (ObjectiveSpec, "spec.md"),
}
SHORTER = {"run": ["--set", "search.iterations=3"], "validate": ["--permutations", "2"]}


def text(name):
    return (ROOT / name).read_text("utf-8")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", text(page), re.DOTALL)


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md", "docs/spec.md"])
def test_the_commands_run(waac, page):
    shutil.copytree(ROOT / "data/solubility", "data/solubility")
    shutil.copytree(ROOT / "configs", "configs")
    lines = [line for block in blocks(page, "sh") for line in block.splitlines()]
    assert any(line.startswith("waac ") for line in lines)
    for line in lines:
        if line.startswith("waac "):
            command, _, redirect = line.partition(" > ")
            words = shlex.split(command, comments=True)[1:]
            if words[0] == "run" and "-o" not in words:  # or --set would extend the folder's name
                words += ["-o", f"runs/{Path(words[1]).stem}"]
            output = waac(*words, *SHORTER.get(words[0], [])).stdout
            if redirect:
                Path(redirect).write_text(output, "utf-8")
        elif line.startswith("make "):
            assert re.search(
                rf"^[\w ]*\b{line.split()[1]}\b[\w ]*:", text("Makefile"), re.MULTILINE
            )
        elif not line.startswith("pip "):
            subprocess.run(line, shell=True, check=True)


@pytest.mark.parametrize("heading", SECTIONS)
def test_the_spec_page_has_the_keys_of_the_schema(heading):
    section, other_page = SECTIONS[heading]
    table = text("docs/spec.md").split(f"# {heading}\n")[1].split("\n#")[0]
    listed = set(re.findall(r"^\| `(\w+)`", table, re.MULTILINE))
    assert listed <= set(section.model_fields)
    for key in set(section.model_fields) - listed:
        assert re.search(rf"`{key}[`:]", text(f"docs/{other_page}")), key


def test_the_example_spec_is_valid(tmp_path):
    (tmp_path / "s.yaml").write_text(blocks("docs/spec.md", "yaml")[0])
    assert read_spec(tmp_path / "s.yaml").search.keep == ["TPSA"]


def test_every_command_is_in_the_manual():
    assert not [name for name in COMMANDS if f"`waac {name}" not in text("docs/outputs.md")]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
