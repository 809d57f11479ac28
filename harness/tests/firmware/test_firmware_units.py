"""The C unit tests of the kernel's core, the ring, the loader and the drone: a pytest case each."""

import pytest

from .hosted import (
    CHIPS,
    DRONE,
    FILES,
    HEAP,
    KERNEL,
    LOADER,
    PARSERS,
    POSIX,
    QUEUE,
    RING,
    TENANT,
    TX2,
)


@pytest.mark.parametrize(
    ("suite", "case"),
    [
        pytest.param(suite, case, id=f"{suite.name}-{case}")
        for suite in (
            KERNEL,
            PARSERS,
            RING,
            QUEUE,
            LOADER,
            POSIX,
            FILES,
            DRONE,
            CHIPS,
            HEAP,
            TENANT,
            TX2,
        )
        for case in suite.cases()
    ],
)
def test_unit(suite, case):
    result = suite.run(case)
    assert result.returncode == 0, result.stdout
    assert f"[       OK ] {case}\n" in result.stdout
