import shutil
from pathlib import Path

import pytest

from bulkhead.build.compiler import compile_unit, program_unit
from bulkhead.paths import FIRMWARE

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def copy_project(tmp_path_factory):
    """These files as a user's own. The cache has the program from a folder that has since gone."""

    def copy(program):
        first, second = (tmp_path_factory.mktemp("user") / "my project" for _ in range(2))
        shutil.copytree(HERE, first, ignore=shutil.ignore_patterns("*.py", "__pycache__"))
        compile_unit(FIRMWARE, program_unit(FIRMWARE, first / program, as_process=False))
        return first.rename(second)

    return copy


@pytest.fixture(scope="session")
def line_of():
    """The number of the line that has the comment."""

    def find(file, comment):
        lines = (HERE / file).read_text().splitlines()
        [number] = [n for n, line in enumerate(lines, start=1) if f"/* {comment} */" in line]
        return number

    return find
