"""`bulkhead run --command`."""

import subprocess
import sys

import pytest

from bulkhead.cli.main import main
from bulkhead.paths import EXAMPLES


def test_the_output_and_the_status_are_the_commands(tmp_path):
    command = r"""echo "it's" $((6 * 7)); echo wrong >&2; printf 'a\\b\377'; exit 7 # $?"""
    words = [sys.executable, "-m", "bulkhead", "run", "--runs", tmp_path, "--command", command]
    done = subprocess.run(words, capture_output=True)
    assert (done.returncode, done.stdout) == (7, b"it's 42\nwrong\na\\b\xff")
    assert b"The command exited with status 7." in done.stderr


@pytest.mark.nightly
def test_one_that_never_ends_is_given_up(bulkhead):
    said = bulkhead("run", "--command", "echo begun; sleep 1000", status=124)
    assert (said["output"], said["metrics"]["exit_status"]) == ("begun\n", None)


@pytest.mark.nightly
def test_the_linux_system_says_that_it_has_no_tenants(tmp_path, caplog):
    words = ["run", "--rules", str(EXAMPLES / "wallet/rules.toml"), "--system", "linux"]
    assert main([*words, "--runs", str(tmp_path), "--command", "wallet key"]) == 127
    assert "leaves the tenants out" in caplog.text


@pytest.mark.parametrize(
    ("command", "cause"),
    [("", "one line"), ("a\nb", "one line"), ("x" * 3000, "over the limit")],
    ids=["empty", "lines", "long"],
)
def test_what_is_no_command_is_refused(tmp_path, capsys, command, cause):
    assert main(["run", "--runs", str(tmp_path), "--command", command]) == 2
    assert cause in capsys.readouterr().err
    assert not any(tmp_path.iterdir())
