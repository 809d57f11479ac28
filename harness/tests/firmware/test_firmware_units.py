"""The C unit tests of the kernel's core, the ring and the loader: one pytest case for each."""

import pytest

from .hosted import KERNEL, LOADER, RING


@pytest.mark.parametrize(
    ("suite", "case"),
    [
        pytest.param(suite, case, id=f"{suite.name}-{case}")
        for suite in (KERNEL, RING, LOADER)
        for case in suite.cases()
    ],
)
def test_unit(suite, case):
    result = suite.run(case)
    assert result.returncode == 0, result.stdout
    assert f"[       OK ] {case}\n" in result.stdout
