"""The portable workloads, built for the host under sanitizers, against the harness's checksums."""

import subprocess
from pathlib import Path

import pytest

from bulkhead.benchmarks.workloads import FOLDER, WORKLOADS, checksum

SEEDS = (0, 1, 2, 77, 2**32 - 1)


@pytest.fixture(scope="module")
def program(tmp_path_factory: pytest.TempPathFactory) -> Path:
    path = tmp_path_factory.mktemp("workloads") / "workload"
    flags = ("-O1", "-Wall", "-Werror", "-fsanitize=address,undefined", "-fno-sanitize-recover")
    subprocess.run(["gcc", *flags, FOLDER / "workload.c", "-lm", "-o", path], check=True)
    return path


@pytest.mark.parametrize("name", WORKLOADS)
def test_a_workload_gives_the_checksum_that_is_due(program: Path, name: str) -> None:
    printed = subprocess.check_output([program, name, *map(str, SEEDS)])
    assert list(map(int, printed.split())) == [checksum(name, seed) for seed in SEEDS]


@pytest.mark.parametrize("name", WORKLOADS)
def test_a_checksum_covers_results_that_depend_on_the_seed(name: str) -> None:
    first, second = (list(WORKLOADS[name](seed)) for seed in (1, 2))
    assert len(first) >= 10
    assert first != second
