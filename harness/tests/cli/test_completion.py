"""Presses Tab in a real shell, and reads what becomes of the line."""

import contextlib
import io
import os

import pexpect
import pytest

from bulkhead.cli.main import main

# Ctrl-T prints the line as it then stands, and clears it.
SET_UP = {
    "bash": r"""bind -x '"\C-t": printf "<<%s>>\n" "$READLINE_LINE"; READLINE_LINE=' """,
    "zsh": "autoload -U compinit; compinit -D -u; bindkey -e;"
    """ show() { print -r -- "<<$BUFFER>>"; BUFFER= }; zle -N show; bindkey '^T' show""",
}
OPTIONS = {"bash": ["--norc", "--noprofile"], "zsh": ["-f"]}
LINES = {
    "veri": "verify",
    "key n": "key new",
    "build --rel": "build --release",
    "build --platform r": "build --platform rpi4",
    "build --release --platform t": "build --release --platform tx2",
    "attack run heap-d": "attack run heap-drain",
    "attack run al": "attack run all",
    "attack run --seed 3 cpu-h": "attack run --seed 3 cpu-hog",
    "attack run my-a": "attack run my-attack/",
    "fly --attack linux-cr": "fly --attack linux-crash",
    "run --attack cpu-h": "run --attack cpu-hog",
    "fly --target qemu-": "fly --target qemu-rpi4",
    "bench sysca": "bench syscall",
    "build --rules my-r": r"build --rules my-rules\ 2.toml",
    "verify my-r": r"verify my-rules\ 2.toml",
    "exec my-r": r"exec my-rules\ 2.toml",
    "build --output my-": "build --output my-attack/",
    "replay my-": "replay my-attack/",
    "completion z": "completion zsh",
}


@pytest.fixture(scope="module", params=["bash", pytest.param("zsh", marks=pytest.mark.nightly)])
def shell(request, tmp_path_factory):
    folder, name = tmp_path_factory.mktemp("completion"), request.param
    (folder / "my-attack").mkdir()
    (folder / "my-rules 2.toml").touch()
    with contextlib.redirect_stdout(io.StringIO()) as script:
        assert main(["completion", name]) == 0
    (folder / "script").write_text(script.getvalue())
    (folder / "set-up").write_text(f'{SET_UP[name]}\neval "$(cat script)"\n')
    env = os.environ | {"HOME": str(folder), "TERM": "dumb", "INPUTRC": os.devnull}
    with pexpect.spawn(name, OPTIONS[name], cwd=folder, env=env, timeout=120) as child:
        child.delaybeforesend = None
        child.sendline("source ./set-up; echo status $?")
        child.expect(r"status (\d+)")
        assert child.match[1] == b"0"
        yield child


@pytest.mark.parametrize(("typed", "completed"), LINES.items())
def test_tab_completes(shell, typed, completed):
    shell.send(f"bulkhead {typed}\t\x14")
    shell.expect(r"<<bulkhead (.*?) ?>>")
    assert shell.match[1].decode() == completed
