"""Drivers through the commands: `driver check`, and building and signing rules that have them."""

import contextlib
import io
import lzma
import shutil
import struct
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile
from hypothesis import given, settings
from hypothesis import strategies as st

from bulkhead.build import debian, modinfo
from bulkhead.build.drivers import module_sizes
from bulkhead.build.system import Extras, build_system
from bulkhead.build.verifying import Image
from bulkhead.cli.main import main
from bulkhead.errors import InputError
from bulkhead.paths import EXAMPLES
from bulkhead.rules import load_rules

STRANGER = Path(__file__).with_name("stranger")
PACIASP = struct.pack("<I", 0xD503233F)  # early in a function
RULES = """\
[enclave.compass.driver]
module = "mag3110"
bus = "sensors"
address = 0x0e
compatible = "fsl,mag3110"
every = "100ms"
topic = "field"

[enclave.compass]
partition = "compass"

[enclave.sensors]
partition = "bus"
bus.chips.mag3110 = 0x0e

[topic.field]
size = "80B"
publish.compass = "10/s"

[partition]
bus = { cpu = { budget = "1ms", period = "10ms", priority = 3 }, memory = "1MiB" }
compass = { cpu = { budget = "1ms", period = "10ms", priority = 2 }, memory = "1MiB" }
linux = { cpu = { budget = "3ms", period = "10ms", priority = 1 }, memory = "1MiB" }
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BULKHEAD_KEYS", str(tmp_path / "keys"))
    Path("rules.toml").write_text(RULES)


def edit_rules(old, new):
    Path("rules.toml").write_text(RULES.replace(old, new))


def changed(section, old, new):
    """Debian's mag3110, with the first `old` of one section replaced."""
    module = debian.module_named("mag3110")
    start = ELFFile(io.BytesIO(module)).get_section_by_name(section)["sh_offset"]
    at = module.index(old, start)
    return module[:at] + new + module[at + len(new) :]


def with_instruction(word):
    return changed(".text", PACIASP, struct.pack("<I", word))


def with_version_changed(symbol):
    module = bytearray(debian.module_named("mag3110"))
    start = ELFFile(io.BytesIO(module)).get_section_by_name("__versions")["sh_offset"]
    module[module.index(symbol + b"\0", start) - 8] ^= 1
    return module


@pytest.mark.parametrize("name", ["mma8452", "mag3110", "mpl3115", "isl29018"])
def test_each_import_of_debians_sensor_drivers_is_listed_and_none_is_missing(bulkhead, name):
    [facts] = bulkhead(f"driver check {name}")["modules"]
    symbols = ELFFile(io.BytesIO(debian.module_named(name))).get_section_by_name(".symtab")
    undefined = {it.name for it in symbols.iter_symbols() if it["st_shndx"] == "SHN_UNDEF"}
    assert facts["imports"].keys() == undefined - {""}
    assert set(facts["imports"].values()) <= {"served", "redirected"}
    assert facts["sp_el0_reads"] > 0


def test_a_name_a_file_and_a_compressed_file_give_one_answer(bulkhead, capsys):
    Path("m.ko").write_bytes(debian.module_named("mag3110"))
    shutil.copy(debian.module_files()["mag3110"], "m.ko.xz")
    answers = []
    for word in ("mag3110", "m.ko", "m.ko.xz"):
        assert main(["driver", "check", word]) == 0
        answers.append(capsys.readouterr().out.replace(f"load {word}.", "load it."))
    assert answers[0] == answers[1] == answers[2]
    assert "\n  redirected  regulator_enable\n" in answers[0]


def test_an_import_may_come_from_an_earlier_module_and_one_that_has_it_is_named(bulkhead):
    [alone] = bulkhead("driver check sja1000-isa", 1)["modules"]
    assert alone["imports"]["register_sja1000dev"] == "missing"
    assert "sja1000" in alone["missing_from"]
    [_, second] = bulkhead("driver check sja1000 sja1000-isa", 1)["modules"]
    assert second["imports"]["register_sja1000dev"] == "linked"


REFUSED = {
    "svc (d4000001) at mag3110_": lambda: with_instruction(0xD4000001),
    "smc (d4000003) at": lambda: with_instruction(0xD4000003),
    "msr to a system register (d5182000)": lambda: with_instruction(0xD5182000),  # ttbr0_el1
    "msr to a system register (d5184100)": lambda: with_instruction(0xD5184100),  # sp_el0
    "mrs of a system register (d538d080)": lambda: with_instruction(0xD538D080),  # tpidr_el1
    "leaves the module": lambda: with_instruction(0x14100000),
    "it is built for Linux '5.": lambda: changed(".modinfo", b"vermagic=6", b"vermagic=5"),
    "the types of mutex_lock differ": lambda: with_version_changed(b"mutex_lock"),
    "the types of module_layout differ": lambda: with_version_changed(b"module_layout"),
    "imports Mutex_lock, which is missing": lambda: changed(".strtab", b"mutex_lock\0", b"M"),
}


@pytest.mark.parametrize("reason", REFUSED)
def test_one_change_to_debians_module_is_refused_and_named(bulkhead, reason):
    Path("m.ko").write_bytes(REFUSED[reason]())
    said = bulkhead("driver check m.ko", 1)
    [refusal] = said["modules"][0]["refusals"]
    assert reason in refusal
    assert not said["loads"]


def test_masking_interrupts_has_to_be_allowed(bulkhead):
    Path("m.ko").write_bytes(with_instruction(0xD50343DF))
    [facts] = bulkhead("driver check m.ko", 1)["modules"]
    assert "needs masks_interrupts" in facts["refusals"][0]
    [facts] = bulkhead("driver check m.ko --masks-interrupts")["modules"]
    assert facts["daif_accesses"] == 1


NO_MODULES = {
    "m.ko: not a module for arm64 Linux": lambda module: b"",
    "m.ko: not a Linux module: it is cut short": lambda module: module[: len(module) // 2],
    "m.ko: not a Linux module: it has no name": lambda module: module.replace(b"name=", b"nome="),
    "m.ko: cannot decompress the module: it is cut short": lambda it: lzma.compress(it)[:-99],
    "m.ko: not a module for arm64": lambda module: module[:18] + b"\x3e" + module[19:],
}


@pytest.mark.parametrize("cause", NO_MODULES)
def test_a_file_that_is_no_module_is_bad_input(bulkhead, cause):
    Path("m.ko").write_bytes(NO_MODULES[cause](debian.module_named("mag3110")))
    assert bulkhead("driver check m.ko", 2).startswith(cause)


def test_other_bad_input_is_named(bulkhead):
    assert "no module 'mma8542'; did you mean 'mma8452'?" in bulkhead("driver check mma8542", 2)
    assert "gone.ko: cannot read the module: No such file" in bulkhead("driver check gone.ko", 2)
    assert "5 modules are over" in bulkhead("driver check a b c d e", 2)


@settings(derandomize=True, database=None, deadline=None, max_examples=100)
@given(st.lists(st.tuples(st.integers(0, 4095), st.integers(0, 255)), min_size=1, max_size=30))
def test_no_damage_to_the_sections_upsets_the_reader_of_modinfo(changes):
    module = bytearray(debian.module_named("mpl3115"))
    [table] = struct.unpack_from("<Q", module, 40)
    for at, value in changes:
        with contextlib.suppress(IndexError):
            module[at if at < 64 else table + at] = value
    assert all(modinfo.dependencies(bytes(module)))


def test_a_module_comes_after_all_that_it_depends_on():
    modules = debian.modules_with_dependencies(["mma8452", "industrialio-triggered-buffer"])
    names = list(modules)
    assert {"industrialio", "kfifo_buf", "mma8452"} < set(names)
    for at, module in enumerate(modules.values()):
        assert set(modinfo.dependencies(module)) <= set(names[:at])


def test_the_build_refuses_a_module_of_your_own_for_the_reasons_that_the_check_gives(bulkhead):
    shutil.copytree(STRANGER, "stranger")
    missing, call = bulkhead("driver check stranger", 1)["modules"][0]["refusals"]
    assert "kernel_power_off" in missing
    assert call.startswith("svc (d4000021) at ")
    edit_rules('"mag3110"', '"stranger"')
    said = f"rules.toml:2: the enclave 'compass' would refuse stranger:\n  {missing}\n  {call}"
    assert bulkhead("build --rules rules.toml", 2) == bulkhead("sign compass", 2) == said


def test_the_build_names_the_line_of_a_module_that_it_cannot_have(bulkhead):
    edit_rules('"mag3110"', '[\n"mag3110",\n"mag3111"]')
    assert bulkhead("sign compass", 2).startswith("rules.toml:4: Debian's Linux ")


@pytest.mark.nightly
def test_a_driver_that_is_signed_elsewhere_gives_the_same_firmware_under_the_same_rules(bulkhead):
    bulkhead("sign compass sensors")
    bulkhead("verify signed/compass.img signed/sensors.img")
    image, module = Image.read(Path("signed/compass.img")), debian.module_named("mag3110")
    assert image.body[: image.payload_bytes] == module
    assert module_sizes(image.settings) == [len(module)]
    bulkhead("build --rules rules.toml --output whole")
    bulkhead("build --rules rules.toml --output parts --signed signed")
    for name in ("firmware.bin", "initramfs.cpio"):
        assert Path("whole", name).read_bytes() == Path("parts", name).read_bytes()

    edit_rules("every =", 'share = ["in_magn_x_raw"]\nevery =')
    said = bulkhead("build --rules rules.toml --signed signed", 2)
    assert "compass was signed with other rules" in said


@pytest.mark.usefixtures("bulkhead")
def test_a_test_can_build_in_a_module_that_would_be_refused_if_it_fits():
    rules, module = load_rules(Path("rules.toml")), with_instruction(0xD4000001)
    assert module in build_system(rules, Extras(payloads={"compass": module})).firmware
    with pytest.raises(InputError, match="compass has 1024 KiB of secure RAM, but needs"):
        build_system(rules, Extras(payloads={"compass": module + bytes(1 << 20)}))


def test_a_heap_that_its_partition_cannot_hold_is_refused(bulkhead):
    edit_rules("every =", 'heap = "1MiB"\nevery =')
    assert "compass has 1024 KiB of secure RAM" in bulkhead("build --rules rules.toml", 2)


@pytest.mark.nightly
def test_the_example_builds_for_a_pi(bulkhead):
    shutil.copytree(EXAMPLES / "sensors", "sensors")
    made = bulkhead("build --rules sensors/rules.toml --platform rpi4")["files"]
    assert "build/programs/accel.elf" in made
