import logging
import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from waac_cli.cli import waac as commands

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("WAAC_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("WAAC_DATA does not name a folder of real data")
    return Path(folder).resolve()


@pytest.fixture
def waac(tmp_path, monkeypatch):
    """Run a command in this process, in an empty folder, and check its exit code."""
    monkeypatch.chdir(tmp_path)

    def invoke(*arguments, code=0):
        result = CliRunner().invoke(commands, [str(a) for a in arguments], catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    yield invoke
    logging.getLogger("waac_cli").handlers.clear()
