"""What channels and the jar add to Linux's files, and the script with which init sets them up."""

from collections.abc import Collection
from pathlib import Path

from bulkhead.build import client, jar
from bulkhead.build.initramfs import is_busybox
from bulkhead.rules import Rules

SCRIPT = "etc/bulkhead/guards"


def check_names(rules: Rules, taken: Collection[str]) -> None:
    """`taken` has the paths of Linux's other files."""
    for channel in rules.channels:
        if is_busybox(name := channel.client) or f"bin/{name}" in taken:
            cause = f"Linux has a /bin/{name} already; rename this client"
            raise channel.place.at("client").error(cause)
    if rules.jar:
        names = (each.name for each in rules.jar.drivers)
        for name in (each for each in names if f"lib/modules/{each}.ko" in taken):
            cause = f"Linux has a module {name} already; rename this driver's folder"
            raise rules.jar.place.at("drivers").error(cause)


def linux_files(tree: Path, rules: Rules, drivers_script: str | None) -> dict[str, bytes]:
    """SCRIPT takes the place of the drivers' own, so that init is the same with no guards."""
    files: dict[str, bytes] = {}
    scripts = [drivers_script] if drivers_script else []
    if rules.jar:
        files |= jar.linux_files(tree, rules, rules.jar)
        scripts.append(jar.SCRIPT)
    if rules.channels:
        files |= client.linux_files(tree, rules)
        scripts.append(client.SCRIPT)
    if not files:
        return {}
    lines = [f". /{script}\n" for script in scripts]
    lines += [f"/bin/{each.client} &\n" for each in rules.channels if each.at_boot]
    return files | {SCRIPT: "".join(lines).encode()}
