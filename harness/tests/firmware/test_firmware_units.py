"""The C unit tests of the firmware: a pytest case each."""

import pytest

from . import hosted

SUITES = [each for each in vars(hosted).values() if isinstance(each, hosted.Suite)]


@pytest.mark.parametrize(
    ("suite", "case"),
    [
        pytest.param(suite, case, id=f"{suite.name}-{case}")
        for suite in SUITES
        for case in suite.cases()
    ],
)
def test_unit(suite, case):
    result = suite.run(case)
    assert result.returncode == 0, result.stdout
    assert f"[       OK ] {case}\n" in result.stdout
