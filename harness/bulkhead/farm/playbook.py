"""Runs one of inventory/playbooks through ansible-runner, and says what befell each host."""

import json
import os
import re
import shlex
import subprocess
import tempfile
import threading
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import ansible_runner

from bulkhead.errors import RigError
from bulkhead.farm.inventory import ansible_environment
from bulkhead.paths import INVENTORY

_POLL_S = 0.1
_ENDS = {"runner_on_ok": True, "runner_on_failed": False, "runner_on_unreachable": False}
_SETTINGS = {
    "ANSIBLE_ROLES_PATH": str(INVENTORY / "roles"),
    "ANSIBLE_PIPELINING": "true",
    "ANSIBLE_PYTHON_INTERPRETER": "python3",  # saves a search; a host's own variable comes first
    "ANSIBLE_SSH_ARGS": "-o ControlMaster=auto -o ControlPersist=30s -o BatchMode=yes",
    "ANSIBLE_SSH_USETTY": "false",
    "ANSIBLE_INTERNAL_POLL_INTERVAL": "0.01",
}


@dataclass(frozen=True)
class Step:
    """One task on one host."""

    task: str
    ok: bool
    result: Mapping[str, Any]

    @property
    def stage(self) -> str:
        """A task that is named `Power: ...` is of the stage `power`."""
        return self.task.partition(":")[0].lower()

    @property
    def cause(self) -> str:
        results = self.result.get("results", ())
        items = [each for each in results if each.get("failed") or each.get("unreachable")]
        result = items[0] if items else self.result
        said = str(result.get("stderr") or result.get("msg") or "no reason was given")
        return re.sub(r"^((Task|Module|Action) failed: )+", "", said.strip())


@dataclass
class Outcome:
    steps: list[Step] = field(default_factory=list)

    @property
    def failure(self) -> Step | None:
        """The first."""
        return next((step for step in self.steps if not step.ok), None)

    @property
    def changed(self) -> bool:
        return any(step.result.get("changed") for step in self.steps)


def _marked(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _marked(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_marked(item) for item in value]
    return {"__ansible_unsafe": value} if isinstance(value, str) else value


def as_literal_json(value: Mapping[str, Any]) -> str:
    """Ansible will take no string for a template. YAML's `!unsafe` would make `on` a boolean."""
    return json.dumps(_marked(value))


def play(
    name: str,
    inventory: Path,
    hosts: Collection[str],
    variables: Mapping[str, Any] | None = None,
    check: Callable[[], None] = lambda: None,
) -> dict[str, Outcome]:
    """A host's failure is in its outcome. `check` is called as it goes, and raises to stop it."""
    outcomes = {host: Outcome() for host in hosts}
    if not hosts:
        return outcomes
    interrupted = threading.Event()

    def note(event: Mapping[str, Any]) -> bool:
        data = event.get("event_data", {})
        if event["event"] in _ENDS and data["host"] in outcomes and not data.get("ignore_errors"):
            step = Step(data["task"], _ENDS[event["event"]], data["res"])
            outcomes[data["host"]].steps.append(step)
        return False

    with tempfile.TemporaryDirectory(prefix="bulkhead-play-") as scratch:
        folder = Path(scratch)
        (folder / "hosts").write_text("\n".join(hosts), encoding="utf-8")
        (folder / "variables.json").write_text(as_literal_json(variables or {}), encoding="utf-8")
        words = [
            *("--pdeathsig", "TERM", "ansible-playbook", INVENTORY / f"playbooks/{name}.yml"),
            *("-i", inventory, f"--limit=@{folder}/hosts", f"-e@{folder}/variables.json"),
        ]
        own = {
            "ANSIBLE_SSH_CONTROL_PATH_DIR": str(folder / "ssh"),
            # Left to itself, ansible-runner would trust any host's key.
            "ANSIBLE_HOST_KEY_CHECKING": os.environ.get("ANSIBLE_HOST_KEY_CHECKING", "true"),
        }
        thread, runner = ansible_runner.run_async(
            private_data_dir=scratch,
            project_dir=str(Path.cwd()),  # for the user's ansible.cfg
            binary="setpriv",  # so that the playbook does not outlive a rig that is killed
            cmdline=shlex.join(map(str, words)),
            forks=len(hosts),
            envvars=_SETTINGS | own | ansible_environment(),
            settings={"pexpect_timeout": _POLL_S},
            event_handler=note,
            cancel_callback=interrupted.is_set,
            quiet=True,
        )
        try:
            while thread.is_alive():
                check()
                thread.join(_POLL_S)
        finally:
            interrupted.set()
            thread.join()
            _hang_up(folder / "ssh")
        if runner.rc is None:  # as ansible-runner has it after a signal
            raise RigError(f"the playbook {name} was killed before its end")
        unexplained = runner.rc and not any(each.failure for each in outcomes.values())
        if unexplained or not all(each.steps for each in outcomes.values()):
            said = Path(runner.config.artifact_dir, "stdout").read_text(errors="replace")
            raise RigError(f"the playbook {name} failed: {said.strip()[-2000:]}")
    return outcomes


def _hang_up(sockets: Path) -> None:
    """Ansible leaves each shared connection open for a later playbook."""
    for each in sockets.glob("*"):
        subprocess.run(["ssh", "-S", each, "-O", "exit", "any"], capture_output=True, check=False)
