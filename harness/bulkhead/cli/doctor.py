"""`bulkhead doctor`: whether this host has the tools that the rig needs."""

from __future__ import annotations

import argparse
import json
from dataclasses import dataclass

from bulkhead.build.tools import DEVELOP, RUN, USES, Tool, host_tools, install_command, is_debian_12
from bulkhead.cli import common
from bulkhead.errors import RigError

_OTHER_SYSTEM = (
    "This host is not Debian 12, from whose apt sources the guest's Linux and libraries come.\n"
    "Run Bulkhead in a container: its repository has a Containerfile, and docs/install.md says how."
)


@dataclass(frozen=True)
class _Host:
    paths: dict[Tool, str | None]
    needed: tuple[Tool, ...]  # those that are missing, and make it unfit
    debian_12: bool

    @property
    def fit(self) -> bool:
        return self.debian_12 and not self.needed

    def remedy(self, *tools: Tool) -> str | None:
        missing = [tool for tool in tools if self.paths[tool] is None]
        return install_command(missing) if missing and self.debian_12 else None


def add_parser(commands: common.Commands) -> None:
    parser = commands.add_parser(
        "doctor",
        help="check that the host has the tools it needs",
        description="Name each missing tool, with the command that installs it. The exit status"
        " is 0 if the host can build and boot, even if some commands lack a tool.",
        epilog="Example: bulkhead doctor",
    )
    parser.add_argument(
        "--develop",
        action="store_true",
        help="require every tool, with those for Bulkhead's own tests and lint",
    )
    common.add_json(parser)
    parser.set_defaults(run=_doctor)


def _doctor(args: argparse.Namespace) -> int:
    paths = {tool: tool.find() for tool in host_tools() if args.develop or tool.use != DEVELOP}
    needed = (tool for tool in paths if not paths[tool] and (args.develop or tool.use == RUN))
    host = _Host(paths, tuple(needed), is_debian_12())
    if args.json:
        tools = [
            {**vars(tool), "path": paths[tool], "install": host.remedy(tool)} for tool in paths
        ]
        facts = {"debian_12": host.debian_12, "tools": tools, "install": host.remedy(*host.needed)}
        print(json.dumps({"ok": host.fit, **facts}))
    else:
        _print_tools(host)
        print(f"\n{_conclusion(host)}")
    return 0 if host.fit else RigError.exit_status


def _print_tools(host: _Host) -> None:
    for use in dict.fromkeys(tool.use for tool in host.paths):
        print(f"For {USES[use]}:")
        for tool, path in host.paths.items():
            if tool.use == use and path:
                print(f"  ok       {path}")
            elif tool.use == use:
                remedy = host.remedy(tool) or f"in Debian 12's {tool.package}"
                print(f"  missing  {tool.name:38}  {remedy}")


def _conclusion(host: _Host) -> str:
    if not host.debian_12:
        return _OTHER_SYSTEM
    if host.needed:
        return f"Install what is needed with: {host.remedy(*host.needed)}"
    if lacking := dict.fromkeys(USES[tool.use] for tool, path in host.paths.items() if not path):
        return f"Bulkhead can run here. Tools are missing only for: {', '.join(lacking)}."
    return "Nothing is missing."
