"""`bulkhead doctor`: whether this host has the tools that the rig needs."""

from __future__ import annotations

import argparse
import json

from bulkhead.build.tools import host_tools, install_command
from bulkhead.cli import common
from bulkhead.errors import RigError


def add_parser(commands: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = commands.add_parser("doctor", help="check that the host has the tools it needs")
    common.add_json(parser)
    parser.set_defaults(run=_examine)


def _examine(args: argparse.Namespace) -> int:
    found = {tool: tool.find() for tool in host_tools()}
    missing = [tool for tool, path in found.items() if path is None]
    install = install_command(missing) if missing else None
    if args.json:
        tools = [{**vars(tool), "path": path} for tool, path in found.items()]
        print(json.dumps({"ok": not missing, "tools": tools, "install": install}))
    else:
        width = max(len(tool.package) for tool in found)
        for tool, path in found.items():
            note = "  (for tests and lint)" if tool.use == "develop" else ""
            state = "ok" if path else "missing"
            print(f"{state:8} {tool.package:{width}}  {path or tool.name}{note}")
        print(f"\nInstall what is missing with: {install}" if missing else "\nNothing is missing.")
    return RigError.exit_status if missing else 0
