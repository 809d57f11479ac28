"""What Linux needs for a jar: bulkhead-jar.ko, and each driver in its confined or plain form."""

import shlex
from pathlib import Path

from bulkhead.build import compiler, debian, modinfo
from bulkhead.build.cache import Input, cached
from bulkhead.errors import InputError, RigError
from bulkhead.paths import FIRMWARE, ROOT
from bulkhead.rules import QEMU, Jar, Platform, Rules

SCRIPT = "etc/bulkhead/jar"
MODULE = "lib/modules/bulkhead-jar.ko"

_FOLDER = "linux/jar"


def linux_files(tree: Path, rules: Rules, jar: Jar) -> dict[str, bytes]:
    """By path. A driver that Linux refuses says why on the console, and the rest still runs."""
    modules = {MODULE: jar_module(tree)} if jar.confined else {}
    for folder in jar.drivers:
        path = f"lib/modules/{folder.name}.ko"
        if path == MODULE:
            raise jar.place.at("drivers").error(f"'{folder.name}' is the name of the jar itself")
        modules[path] = _driver(tree, folder, jar, rules.platform)
    script = "".join(f"insmod {shlex.quote(f'/{path}')} || true\n" for path in modules)
    return modules | {SCRIPT: script.encode()}


def jar_module(tree: Path) -> bytes:
    return _module_in(_built_jar(tree))


def header_folders(tree: Path, confined: bool) -> list[Path]:
    include = tree / _FOLDER / "include"
    return [include, include / ("confined" if confined else "plain")]


def compile_driver(tree: Path, folder: Path, confined: bool, platform: Platform = QEMU) -> bytes:
    """It may include bulkhead_jar.h, and what any of our modules may."""
    ours, port = tree / "linux/module", tree / "kernel/platform" / platform.name

    def make(output: Path) -> None:
        exports = [_built_jar(tree)] if confined else []
        include = [*header_folders(tree, confined), tree, ours, port, *exports]
        debian.build_module(folder, include, output)

    inputs = [*_inputs(tree), folder, str(confined), port / "board.h"]
    return _module_in(cached("jar-driver", inputs, make))


def _driver(tree: Path, folder: Path, jar: Jar, platform: Platform) -> bytes:
    place = jar.place.at("drivers")
    in_tree = tree / folder.relative_to(FIRMWARE) if folder.is_relative_to(FIRMWARE) else folder
    compiler.compiler_version()  # so that its absence is not blamed on the driver
    try:
        module = compile_driver(tree, in_tree, jar.confined, platform)
    except (RigError, InputError) as error:
        if folder.is_relative_to(ROOT):
            raise
        raise place.error(f"the driver '{folder.name}' does not build: {error}") from None
    if jar.confined and "bulkhead-jar" not in modinfo.fields(module).get("depends", "").split(","):
        raise place.error(
            f"the driver '{folder.name}' does not use bulkhead_jar.h, so nothing would confine it"
        )
    return module


def _inputs(tree: Path) -> list[Input]:
    sources = (tree / name for name in (_FOLDER, "abi", "linux/module"))
    return [compiler.compiler_version(), debian.linux().version, *sources]


def _built_jar(tree: Path) -> Path:
    def make(output: Path) -> None:
        debian.build_module(tree / _FOLDER, [tree, tree / "linux/module"], output)

    return cached("jar", _inputs(tree), make)


def _module_in(folder: Path) -> bytes:
    return next(folder.glob("*.ko")).read_bytes()
