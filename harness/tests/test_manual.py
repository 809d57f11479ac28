"""The manual agrees with the tree."""

import re
import subprocess
from graphlib import TopologicalSorter

import pytest

from bulkhead.cli.manual import page
from bulkhead.paths import FIRMWARE, ROOT

PACKAGE = ROOT / "harness/bulkhead"
TRACKED = subprocess.check_output(["git", "ls-files", "*.md"], cwd=ROOT, text=True).splitlines()
IMPORT = re.compile(r"^ *from bulkhead((?:\.\w+)*) import (\([^)]*\)|.*)", re.MULTILINE)


def prose(path):
    return re.sub(r"^```.*?^```", "", path.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors(path):
    headings = re.findall(r"^#+ (.*)", prose(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.parametrize("name", TRACKED)
def test_each_link_leads_somewhere(name):
    here = ROOT / name
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose(here)):
        there = here.parent / file if file else here
        assert there.exists()
        assert not anchor or anchor in anchors(there)


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\(docs/([\w-]+\.md)\)", (ROOT / "README.md").read_text()))
    assert listed == {each.name for each in (ROOT / "docs").glob("*.md")}


def test_the_page_of_commands_is_that_of_the_parsers():
    remedy = "python -m bulkhead.cli.manual >docs/cli.md"
    assert (ROOT / "docs/cli.md").read_text() == page(), remedy


def test_the_page_of_programs_names_every_function():
    header = (FIRMWARE / "lib/include/bulkhead.h").read_text()
    declared = set(re.findall(r"^\w[^(\n]*\b(bh_\w+)\(", header, re.MULTILINE))
    assert len(declared) > 30
    assert declared <= set(re.findall(r"`(bh_\w+)`", (ROOT / "docs/programs.md").read_text()))


@pytest.fixture(scope="module")
def imports():
    """The modules that each module of the rig imports, as tuples of names."""
    files = {
        path.relative_to(PACKAGE).with_suffix("").parts: path for path in PACKAGE.rglob("*.py")
    }
    files = {parts[: -1 if parts[-1] == "__init__" else None]: it for parts, it in files.items()}

    def imported(path):
        for dotted, names in IMPORT.findall(path.read_text()):
            parent = tuple(dotted.split(".")[1:])
            for name in re.findall(r"\w+", names):
                yield (*parent, name) if (*parent, name) in files else parent

    return {module: set(imported(path)) - {module} for module, path in files.items() if module}


def test_no_modules_import_each_other(imports):
    assert len(list(TopologicalSorter(imports).static_order())) > 300


def test_a_package_imports_only_those_that_the_architecture_puts_above_it(imports):
    layers = re.findall(r"^\| `(\w+)` \|", (ROOT / "docs/architecture.md").read_text(), re.M)
    assert set(layers) == {it.name for it in PACKAGE.iterdir() if any(it.glob("**/*.py"))}
    upward = {
        (module, other)
        for module, others in imports.items()
        for other in others
        if {module[0], other[0]} <= set(layers) and layers.index(other[0]) > layers.index(module[0])
    }
    assert not upward


def test_the_kernels_core_knows_no_board_drone_or_attack():
    foreign = r"\b(qemu|rpi4|tx2|raspberry|jetson|board_\w+|drone|mavlink|attack\w*)\b|platform/"
    files = list((FIRMWARE / "kernel/core").glob("*.[ch]"))
    assert len(files) > 20
    assert not [
        (it.name, word) for it in files if (word := re.search(foreign, it.read_text(), re.I))
    ]
