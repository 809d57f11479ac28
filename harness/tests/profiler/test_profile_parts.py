"""The profiler's parts, with no guest."""

import numpy as np
import pytest

from bulkhead.build import compiler, debian
from bulkhead.paths import FIRMWARE
from bulkhead.profiler.binaries import Binary
from bulkhead.profiler.kallsyms import linux_symbols
from bulkhead.profiler.modules import Modules
from bulkhead.profiler.samples import Readings, Sample, find_samples
from bulkhead.symbols.elf import Elf, Functions, Symbol

BEGIN, END, OTHER = 1, 2, 3


def found(readings, values):
    instructions, places = map(np.array, zip(*readings, strict=True))
    taken = Readings(instructions, places, np.zeros_like(places))
    return find_samples(taken, [Sample(value, 0) for value in values])


def test_other_readings_at_the_same_distance_are_no_sample():
    readings = [(0, BEGIN), (50, END), (200, BEGIN), (250, END), (300, OTHER)]
    assert found(readings, [50, 50]) == [(0, 1), (2, 3)]


def test_warming_up_is_left_out():
    readings = [(0, BEGIN), (50, END), (200, BEGIN), (250, END), (400, BEGIN), (450, END)]
    assert found(readings, [50, 50]) == [(2, 3), (4, 5)]


def test_a_sample_with_idle_time_is_left_out_alone():
    readings = [(0, BEGIN), (50, END), (200, BEGIN), (260, END), (400, BEGIN), (450, END)]
    assert found(readings, [50, 9000, 50]) == [(0, 1), None, (4, 5)]


def test_a_value_that_fits_by_chance_is_no_sample():
    assert found([(0, OTHER), (50, OTHER)], [50, 60, 70]) == [None] * 3


def test_a_function_ends_at_its_size_and_a_label_at_the_next():
    functions = Functions([Symbol(16, "sized", 8), Symbol(32, "label")])
    assert [functions.at(each) for each in (12, 20, 24, 400)] == [None, "sized", None, "label"]


def test_linux_names_its_own_vectors():
    image = debian.linux().image.read_bytes()
    [vectors] = [each.address for each in linux_symbols(image) if each.name == "vectors"]
    assert vectors % 0x800 == 0
    entries = {image[vectors + at : vectors + at + 4] for at in range(0, 0x400, 0x80)}
    assert len(entries) == 1  # those from EL1 all begin alike


@pytest.mark.parametrize("image", [b"", bytes(4096), b"".join(b"%d\0" % n for n in range(999))])
def test_an_image_with_no_table_has_no_symbols(image):
    assert linux_symbols(image) == []


@pytest.fixture(scope="module")
def module():
    return compiler.compile_module(FIRMWARE, FIRMWARE / "linux/module")


def test_a_module_is_found_though_it_was_relocated(module):
    elf = Elf.parse(module)
    index, section = max(elf.code_sections.items(), key=lambda each: each[1].size_bytes)
    page = np.frombuffer(elf.bytes_of(section)[256:][:4096], np.uint32).copy()
    page[::7] = 0
    modules = Modules([Binary("ours", elf)])
    placed = modules.in_page(page.tobytes())[0]
    assert (placed.module, placed.offsets.start) == ("ours", -256)
    assert placed.functions.at(512) in {each.name for each in elf.symbols([index])}
    assert modules.in_page(bytes(range(256)) * 16) == []


def test_a_file_that_is_cut_short_is_no_elf(module):
    assert [Elf.parse(module[:size]) for size in (0, 10, 64, len(module) - 1)] == [None] * 4
