"""libFuzzer on a driver enclave's parser and linker, starting from Debian's modules."""

import io
import struct
from functools import cache

import pytest
from elftools.elf.elffile import ELFFile

from bulkhead.build import debian, modinfo

from ..firmware.hosted import Suite
from .faults import Fault, cases
from .libfuzzer import build, fuzz

FOLDER = "services/driver/module"
MODULES = Suite(
    "modules",
    (f"{FOLDER}/*.c", "proofs/fuzz/module.c", "proofs/fuzz/elf_mutator.c"),
    # The linker compares host addresses, which would steer each run differently.
    flags=("-fno-sanitize-coverage=trace-cmp",),
)
# Each with its enum option, as module.c has them.
CORPUS = {"mma8452": 0, "mag3110": 0, "mpl3115": 0, "isl29018": 0, "sja1000": 5, "kvaser_pci": 3}
OPTIONS_AT = 9
FUNCTION, DATA = 0, 2  # of enum export_kind
ABS64, JUMP26, CALL26 = 257, 282, 283


def imports_of(module):
    """Each with its version, and whether the module uses it as only data can be used."""
    elf = ELFFile(io.BytesIO(module))
    names = [each.name for each in elf.get_section_by_name(".symtab").iter_symbols()]
    data = {
        names[info >> 32]
        for table in elf.iter_sections("SHT_RELA")
        for _, info, addend in struct.iter_unpack("<QQq", table.data())
        if addend or info & 0xFFFF not in (ABS64, JUMP26, CALL26)
    }
    for crc, padded in struct.iter_unpack("<Q56s", elf.get_section_by_name("__versions").data()):
        name = padded.rstrip(b"\0").decode()
        yield name, (DATA if name in data else FUNCTION, crc)


@cache
def files():
    """What the target reads from its folder."""
    modules = {name: debian.module_named(name) for name in CORPUS}
    exports = {}
    for module in modules.values():
        for name, export in imports_of(module):
            if not modinfo.exports_any(modules["sja1000"], [name]):
                exports[name] = min(export, exports.get(name, export))
    return {
        "first.ko": modules["sja1000"],
        "last.ko": modules["kvaser_pci"],
        "vermagic": modinfo.fields(modules["sja1000"])["vermagic"].encode(),
        "exports": "".join(f"{it} {kind} {crc}\n" for it, (kind, crc) in exports.items()).encode(),
    }


def search(program, folder, runs, seed=1):
    for name, content in files().items():
        (folder / name).write_bytes(content)
    corpus = [bytearray(debian.module_named(name)) for name in CORPUS]
    for module, options in zip(corpus, CORPUS.values(), strict=True):
        module[OPTIONS_AT] = options
    return fuzz(program, corpus, folder, runs, seed, most_bytes=max(map(len, corpus)))


def counts(result):
    """Of the inputs that were parsed, and of those that were accepted."""
    return tuple(map(int, result.stdout.split()[1::2]))


def test_the_whole_corpus_is_accepted(tmp_path):
    parsed, accepted = counts(search(build(MODULES), tmp_path, runs=0))
    assert parsed == accepted >= len(CORPUS)


@pytest.mark.parametrize(
    ("runs", "seed"),
    [
        (4_000, 1),
        pytest.param(150_000, 2, marks=pytest.mark.nightly),
        pytest.param(2_000_000, 3, marks=pytest.mark.campaign),
    ],
)
def test_no_module_harms_the_linker_or_gets_unsafe_code_past_it(runs, seed, tmp_path):
    result = search(build(MODULES), tmp_path, runs, seed)
    assert result.returncode == 0
    assert f"Done {runs} runs" in result.stderr
    parsed, accepted = counts(result)
    print(f"{parsed} were parsed, and {accepted} accepted")
    assert runs > parsed > accepted > runs / 10, "few inputs got past the checks"


FAULTS = {
    "name-beyond-the-file": Fault(
        f"{FOLDER}/object.c",
        "if (symbol->st_name >= object->symbol_names->sh_size)",
        "if (false)",
        "AddressSanitizer",
    ),
    "section-beyond-the-file": Fault(
        f"{FOLDER}/object.c",
        "!is_within(section->sh_offset, section->sh_size, bytes)",
        "!is_within(section->sh_offset, 0, bytes)",
        "AddressSanitizer",
    ),
    "relocation-beyond-its-section": Fault(
        f"{FOLDER}/relocate.c", "entry->r_offset >= section->sh_size ||", "", "Sanitizer"
    ),
    "symbol-beyond-its-table": Fault(
        f"{FOLDER}/relocate.c",
        "ELF64_R_SYM(entry->r_info) >= module->object.symbol_count",
        "false",
        "Sanitizer",
    ),
    "branch-out-of-the-text": Fault(
        f"{FOLDER}/screen.c",
        "check_branch(linker, address, 5, rule->treatment == BRANCH_19 ? 19 : 14);",
        "",
        "broken: a direct branch stays in the text",
    ),
    "system-instruction-kept": Fault(
        f"{FOLDER}/screen.c",
        "{0x1c000000, 0x14000000, REFUSE,",
        "{0x1c000000, 0x14000000, KEEP,",
        "broken: ",
    ),
    "call-with-no-gate": Fault(
        f"{FOLDER}/screen.c",
        "{0xfffffc1f, 0xd63f0000, CALL_INDIRECT,",
        "{0xfffffc1f, 0xd63f0000, KEEP,",
        "broken: each branch to a register goes through the gate",
    ),
}


@pytest.mark.parametrize("fault", cases(FAULTS))
def test_the_fuzzer_finds_a_planted_fault(fault, tmp_path):
    result = search(build(MODULES, fault.plant(tmp_path)), tmp_path, 100_000)
    assert result.returncode != 0
    assert fault.symptom in result.stderr
