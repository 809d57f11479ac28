"""A pytest plugin that lets a long session go on where an earlier one stopped.

With `--resume FOLDER`, each test that passes leaves a receipt there under a hash of the checkout,
and a test that has one is skipped. A test that failed or was interrupted has none, and runs again.
"""

import json
import os
from pathlib import Path

import pytest

from bulkhead.build.cache import digest
from bulkhead.build.tools import run
from bulkhead.errors import RigError
from bulkhead.results.run import replacing

FORMAT_VERSION = 1


def tree_state(root: Path) -> str:
    """Of every file that git does not ignore, whether or not it has been committed."""
    listed = run(["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"], cwd=root)
    names = sorted({os.fsdecode(name) for name in listed.split(b"\0") if name})
    return digest(part for name in names if (root / name).is_file() for part in (name, root / name))


class Receipts:
    def __init__(self, folder: Path, root: Path) -> None:
        self._root, self._state = root, tree_state(root)
        self._folder = folder / self._state[:16]
        self._call: pytest.TestReport | None = None  # of the test under way, if that passed

    def _path(self, test: str) -> Path:
        return self._folder / f"{digest([test])[:16]}.json"

    def pytest_report_header(self) -> str:
        return f"receipts: {self._folder}"

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        # Skipped and not deselected, so that every test stays in its shard.
        for item in items:
            if self._path(item.nodeid).is_file():
                item.add_marker(pytest.mark.skip(reason="passed before on this tree"))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when != "teardown":
            self._call = report if report.when == "call" and report.passed else None
        # The rig reads its sources as it goes, so a pass after an edit is not this tree's.
        elif self._call and report.passed and tree_state(self._root) == self._state:
            self._write(self._call)

    def _write(self, call: pytest.TestReport) -> None:
        receipt = {
            "format_version": FORMAT_VERSION,
            "test": call.nodeid,
            "wall_s": round(call.duration, 1),
            "output": call.capstdout,
        }
        path = self._path(call.nodeid)
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as partial:
            partial.write_text(json.dumps(receipt, indent=1) + "\n", encoding="utf-8")


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--resume", type=Path, metavar="FOLDER", help="skip what has passed on this tree before"
    )


def pytest_configure(config: pytest.Config) -> None:
    if folder := config.getoption("resume"):
        try:
            config.pluginmanager.register(Receipts(folder.absolute(), config.rootpath))
        except RigError as error:
            raise pytest.UsageError(f"--resume needs a git checkout: {error}") from None
