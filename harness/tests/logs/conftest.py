import json
import shutil

import pytest

from bulkhead.cli.main import main
from bulkhead.logs.importing import import_log


@pytest.fixture
def command(capfd, tmp_path):
    """Runs `bulkhead` with --json. Returns its status and its output, which is that alone."""

    def run(*words):
        status = main([*map(str, words), "--runs", str(tmp_path / "runs"), "--json"])
        output, errors = capfd.readouterr()
        assert "Traceback" not in errors
        return status, json.loads(output)

    return run


@pytest.fixture
def imported(tmp_path):
    """The run of these bytes, in place of the last one."""

    def run(*parts, system=None):
        shutil.rmtree(tmp_path / "runs", ignore_errors=True)
        (tmp_path / "log").write_bytes(b"".join(parts))
        return import_log(tmp_path / "log", tmp_path / "runs", system)

    return run
