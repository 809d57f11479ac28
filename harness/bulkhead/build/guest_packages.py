"""Debian's Python programs and shared libraries, trimmed and compiled for an emulated CPU."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from elftools.elf.elffile import ELFFile

from bulkhead.build.tools import run

PYTHON = "python3.11"  # Debian 12's, on the host and in the guest, so their byte code agrees
LIBRARIES = "lib/aarch64-linux-gnu"
MODULES = "usr/lib/python3/dist-packages"

_LOADER = "ld-linux-aarch64.so.1"
_LEFT_OUT = frozenset(
    {
        *("SelfTest", "curses", "dbm", "distutils", "lib2to3", "pydoc_data", "sqlite3", "test"),
        *("turtle.py", "venv", "wsgiref", "zoneinfo"),
    }
)


def find_libraries(trees: Sequence[Path]) -> dict[str, Path]:
    """By the names under which programs ask for them."""
    folders = [tree / prefix / LIBRARIES for tree in trees for prefix in ("", "usr")]
    return {file.name: file for each in folders for file in each.glob("*.so*") if file.is_file()}


def install_python(root: Path, trees: Sequence[Path]) -> None:
    """The packages' modules, but for extensions whose libraries are not among the packages."""
    libraries = find_libraries(trees)
    for tree in trees:
        for source in _modules(tree):
            if source.suffix == ".py" or set(_needed(source)) <= set(libraries):
                install(source, root / source.relative_to(tree))
    compile_python(root)


def compile_python(root: Path) -> None:
    """Leaves only byte code, which saves the guest both compiling and looking for sources."""
    flags = ("-q", "-b", "--invalidation-mode=unchecked-hash", "-s", str(root), "-p", "/")
    run([f"/usr/bin/{PYTHON}", "-I", "-m", "compileall", *flags, root])
    for source in list(root.rglob("*.py")):
        source.unlink()


def install_libraries(root: Path, libraries: Mapping[str, Path], also: Sequence[str]) -> None:
    """Those that are named, and all that they or the programs under `root` need."""
    wanted = [*also, *(name for file in files_under(root) for name in _needed(file))]
    while wanted:
        name = wanted.pop()
        target = root / ("lib" if name == _LOADER else LIBRARIES) / name
        if not target.exists():
            install(libraries[name], target)
            wanted += _needed(target)


def install(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)


def files_under(root: Path) -> list[Path]:
    return sorted(path for path in root.rglob("*") if path.is_file())


def _modules(tree: Path) -> Iterator[Path]:
    for folder in (tree / "usr/lib" / PYTHON, tree / MODULES):
        for file in files_under(folder):
            is_wanted = _LEFT_OUT.isdisjoint(file.relative_to(folder).parts)
            # A link may lead out of the package, to the host's own files.
            if is_wanted and file.suffix in (".py", ".so") and not file.is_symlink():
                yield file


def _needed(path: Path) -> list[str]:
    with path.open("rb") as file:
        if file.read(4) != b"\x7fELF":
            return []
        dynamic = ELFFile(file).iter_sections("SHT_DYNAMIC")
        return [tag.needed for section in dynamic for tag in section.iter_tags("DT_NEEDED")]  # type: ignore[attr-defined]


def read_tree(root: Path) -> dict[str, bytes]:
    return {str(file.relative_to(root)): file.read_bytes() for file in files_under(root)}
