"""Out-of-tree Linux modules, built against Debian's headers without installing them."""

import os
import re
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bulkhead.build.tools import CROSS_PREFIX, not_installed, run
from bulkhead.errors import InputError

_EXPORTS = "Module.symvers"


@dataclass(frozen=True)
class Headers:
    """The three folders into which Debian splits a kernel's build tree."""

    arch: Path
    common: Path
    kbuild: Path


def compile_module(headers: Headers, sources: Path, include: Sequence[Path], output: Path) -> Path:
    """Build one module into the folder `output`, and return it without debugging information.

    To call what another module exports, it needs that one's `output` among `include`.
    """
    if not (sources / "Kbuild").is_file():
        raise InputError("a Linux module's folder needs a Kbuild file", sources)
    if not shutil.which(f"{CROSS_PREFIX}gcc"):
        raise not_installed(f"{CROSS_PREFIX}gcc")
    # Kbuild cannot take a space in any path, so it sees everything through one plain folder.
    parent = Path(tempfile.gettempdir()).resolve()
    plain = parent if re.fullmatch(r"[\w/.-]+", str(parent)) else "/tmp"
    with tempfile.TemporaryDirectory(prefix="bulkhead-kbuild-", dir=plain) as name:
        stage = Path(name)
        _mirror(headers.arch, stage / "arch", headers.kbuild)
        _mirror(headers.common, stage / "common", headers.kbuild)
        # Kbuild writes beside the sources, whose own folders may be read-only.
        shutil.copytree(sources, stage / "module")
        for folder, _, _ in os.walk(stage / "module"):
            Path(folder).chmod(0o700)
        flags = [f"-ffile-prefix-map={stage}/="]
        for number, path in enumerate(include):
            (stage / f"include{number}").symlink_to(path.absolute())
            flags.append(f"-I{stage}/include{number}")
        _make(stage, flags, sorted(stage.glob(f"include*/{_EXPORTS}")))
        modules = list((stage / "module").glob("*.ko"))
        if len(modules) != 1:
            raise InputError(f"makes {len(modules)} modules, not one", sources / "Kbuild")
        output.mkdir(parents=True, exist_ok=True)
        stripped = output / modules[0].name
        run([f"{CROSS_PREFIX}objcopy", "--strip-debug", modules[0], stripped])
        shutil.copyfile(stage / "module" / _EXPORTS, output / _EXPORTS)
    return stripped


def _mirror(tree: Path, stage: Path, kbuild: Path) -> None:
    stage.mkdir()
    for entry in tree.iterdir():
        if entry.name == "Makefile":  # Kbuild finds its tree by this file's real path
            shutil.copyfile(entry, stage / entry.name)
        else:
            in_kbuild = entry.name in ("scripts", "tools")
            (stage / entry.name).symlink_to(kbuild / entry.name if in_kbuild else entry)


def _make(stage: Path, flags: Sequence[str], exports: Sequence[Path]) -> None:
    variables = {
        "M": stage / "module",
        "ARCH": "arm64",
        "CROSS_COMPILE": CROSS_PREFIX,
        "CC": f"{CROSS_PREFIX}gcc",
        "KCPPFLAGS": " ".join(flags),
        "KBUILD_EXTRA_SYMBOLS": " ".join(map(str, exports)),
        "KCFLAGS": "-fmax-errors=1",  # so that the last output shows the first error
        "CONFIG_DEBUG_INFO_BTF_MODULES": "",  # would need pahole and vmlinux
    }
    command = ["make", "-s", f"-j{os.cpu_count() or 1}", "-f", f"{stage}/common/Makefile"]
    command += [f"{name}={value}" for name, value in variables.items()]
    # A bare environment, as an outer make's flags and variables would reach this one.
    environment = {"PATH": os.environ.get("PATH", os.defpath), "LC_ALL": "C", "TMPDIR": str(stage)}
    run([*command, "modules"], cwd=stage / "arch", env=environment)
