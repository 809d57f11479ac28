"""docs/tutorial.md works as it is printed, for a user in an empty folder."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

# Not from the package, as this also runs on an installed one.
PAGE = (Path(__file__).parents[1] / "docs/tutorial.md").read_text()
MOST_COMMANDS = 10


def steps():
    """Each command, with what the page says that it prints."""
    sessions = "".join(re.findall(r"^```console\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE))
    return [each.split("\n", 1) for each in re.split(r"^\$ ", sessions, flags=re.MULTILINE)[1:]]


def is_as_shown(shown, printed):
    """`...` is any part of a line, and alone it is any number of lines."""
    lines = (
        r"(?:.*\n)*" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + "\n"
        for line in shown.splitlines()
    )
    return re.fullmatch("".join(lines), printed) is not None


@pytest.mark.parametrize(
    ("shown", "printed", "expected"),
    [
        ("...\nheld: ... jobs\n", "a\nb\nheld: 12 jobs\n", True),
        ("...\nheld: ... jobs\n", "a\nbreached: 12 jobs\n", False),
        ("held: ... jobs\n", "held: 12\njobs\n", False),
        ("", "a surprise\n", False),
    ],
)
def test_the_dots_hide_no_more_than_they_say(shown, printed, expected):
    assert is_as_shown(shown, printed) == expected


def test_there_are_ten_commands_at_most_with_the_installation():
    commands = re.findall(r"^    (pip install .*)", PAGE, re.MULTILINE)
    commands += [command for command, _ in steps()]
    assert len(commands) <= MOST_COMMANDS
    assert not any(re.search(r"[;&|]", each) for each in commands)
    assert "bulkhead attack run cpu-hog --rules rules.toml" in commands


def test_each_command_prints_what_the_page_shows(tmp_path):
    folder, where = tmp_path / "my robots", tmp_path / "where"
    folder.mkdir()
    environment = {name: text for name, text in os.environ.items() if "PYTEST" not in name} | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYTEST_DEBUG_TEMPROOT": str(tmp_path),
    }
    for command, shown in steps():
        script = f'{command}\nstatus=$?; printf %s "$PWD" >"$0"; exit $status'
        done = subprocess.run(
            ["sh", "-c", script, where], cwd=folder, env=environment, capture_output=True, text=True
        )
        said = f"$ {command}\n{done.stdout}{done.stderr}"
        assert done.returncode == (1 if "\nbreached:" in shown else 0), said
        assert is_as_shown(shown, done.stdout), said
        folder = where.read_text()
