"""What Linux is given for a system's drivers."""

from dataclasses import replace

import pytest

from bulkhead.build import debian, modinfo
from bulkhead.build.driver_linux import SCRIPT, linux_files
from bulkhead.errors import InputError
from bulkhead.paths import FIRMWARE, ROOT
from bulkhead.rules import as_linux_processes, load_rules

ENCLAVES = load_rules(ROOT / "examples/sensors/rules.toml")
NATIVE = as_linux_processes(ENCLAVES)


def files_for(rules, **modules):
    own = {
        each.name: [debian.module_named(name) for name in each.driver.modules]
        for each in rules.programs
        if each.driver
    }
    return linux_files(FIRMWARE, rules, own | modules)


def loaded(files):
    lines = [each.split() for each in files[SCRIPT].decode().splitlines()]
    return [files[words[1].lstrip("/")] for words in lines if words[0] == "insmod"]


def names(modules):
    return [modinfo.fields(each)["name"] for each in modules]


def test_a_system_with_no_drivers_gets_nothing():
    programs = tuple(each for each in ENCLAVES.programs if not each.driver)
    assert linux_files(FIRMWARE, replace(ENCLAVES, programs=programs), {}) == {}


def test_an_enclaves_modules_stay_out_of_linux():
    assert names(loaded(files_for(ENCLAVES))) == ["industrialio", "kfifo_buf", "bulkhead_twin"]


def test_each_native_module_is_loaded_once_after_those_that_it_needs():
    modules = loaded(files_for(NATIVE))
    order = ["bulkhead", *names(modules)]
    assert len(set(order)) == len(order)
    for place, module in enumerate(modules, start=1):
        assert set(modinfo.dependencies(module)) <= set(order[:place])
    assert debian.module_named("mma8452") in modules, "a driver is the very file of Debian's"
    assert "bulkhead_twin" not in order


@pytest.mark.parametrize(
    ("was", "becomes", "cause"),
    [
        (b"name=mag3110", b"name=mma8452", "already has another module called 'mma8452'"),
        (b"name=mag3110", b"name=../init", "does not say what its name is"),
        (b"depends=industrialio,", b"depends=xxxxxxxxxxxx,", "needs the module 'xxxxxxxxxxxx'"),
    ],
)
def test_a_module_that_linux_could_not_load_is_refused(was, becomes, cause):
    module = debian.module_named("mag3110").replace(was, becomes)
    with pytest.raises(InputError, match=rf"rules\.toml:\d+: .*{cause}"):
        files_for(NATIVE, compass=[module])


@pytest.mark.parametrize("compatible", ["fsl,a-name-of-twenty-bytes", "fsl,two,commas"])
def test_so_is_a_chip_that_it_could_not_name(compatible):
    programs = tuple(
        replace(each, driver=replace(each.driver, compatible=compatible)) if each.driver else each
        for each in NATIVE.programs
    )
    with pytest.raises(InputError, match="Linux cannot name a chip"):
        files_for(replace(NATIVE, programs=programs))
