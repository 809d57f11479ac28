"""A stock program gives the same output, errors, status and files as an enclave as a process."""

import pytest

from .twins import LARGE_BYTES, Case, read_cases, text_of, twins_in

BUSYBOX, APPLETS, COREUTILS, LARGE = map(read_cases, ("busybox", "applets", "coreutils", "large"))


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    with twins_in(tmp_path_factory.mktemp("stock")) as twins:
        yield twins


@pytest.fixture(scope="module")
def large(twins):
    said = twins.shell("cat >/data/large && stat -c %s /data/large", text_of(LARGE_BYTES))
    assert int(said) == LARGE_BYTES


def compare(twins, cases):
    found = [f"{case.line}\n    {each}" for case in cases for each in twins.differences(case)]
    assert not found, "\n".join(found)


@pytest.mark.parametrize("applet", BUSYBOX)
def test_busybox(twins, applet):
    compare(twins, BUSYBOX[applet])


def test_an_applet_that_forks_differs_and_the_log_says_why(twins):
    """Which also shows that each part of the comparison can fail."""
    case = Case("gzip </data/tree.tar | box tar xzv -C tree/bare", fails=False)
    found = list(twins.differences(case))
    assert {"status", "output", "errors", "./tree/bare/tree"} < {e.split(":")[0] for e in found}
    assert found[-1] == "logged: unsupported: fork"


@pytest.mark.nightly
@pytest.mark.parametrize(
    "line",
    [
        "box zcat /data/medium.gz",
        "box sh -c 'echo a | wc'",
        "box sh -c '(echo a); :'",
        "box sh -c 'echo $(echo a)'",
        "box sh -c 'wc text; :'",
        "box find text -exec sort {} +",
        "echo text | box xargs sort",
        "box timeout 1 true",
        "gnu timeout 1 true",
        "gnu install -s --strip-program=true text copy",
        "gnu sort -S 32K --compress-program=gzip /data/medium",
        "gnu split --filter=wc text",
    ],
)
def test_what_the_manual_says_needs_fork_does(twins, line):
    """BusyBox's timeout forks within a vfork."""
    refusals = {"unsupported: fork", "unsupported: clone before a child's execve"}
    assert refusals & set(twins.outcome(line, "enclave").log)


@pytest.mark.nightly
@pytest.mark.parametrize("applet", APPLETS)
def test_more_of_busybox(twins, applet):
    compare(twins, APPLETS[applet])


@pytest.mark.nightly
@pytest.mark.parametrize("name", COREUTILS)
def test_coreutils(twins, name):
    misused = Case(f"gnu {name} --no-such-option", fails=name not in ("expr", "printf"))
    compare(twins, [*COREUTILS[name], misused])


@pytest.mark.campaign
@pytest.mark.usefixtures("large")
@pytest.mark.parametrize("name", LARGE)
def test_a_large_file(twins, name):
    compare(twins, LARGE[name])
