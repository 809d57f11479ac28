"""What `[tenants]` promises, and what it refuses."""

import json
import subprocess
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bulkhead.abi import abi, board
from bulkhead.build.linux import check_files_fit, device_tree
from bulkhead.cli.main import main
from bulkhead.errors import InputError
from bulkhead.rules import PLATFORMS, as_linux_processes, pack_table

from .test_rules_errors import JUNK

KEY = bytes(range(32))
LINUX = """\
[partition.linux]
cpu = { budget = "3ms", period = "10ms", priority = 1 }
memory = "1MiB"
"""
OTHER = '[partition.p]\ncpu = { budget = "1ms", period = "10ms", priority = 3 }\nmemory = "1MiB"\n'
APPS = '[tenants.ta.a]\nsource = "."\n[tenants.client.c]\nsource = "job.c"\ninclude = ["."]\n'


def rules(terms="", host="", more=""):
    """`host` is on line 7, `[tenants]` on 8, `terms` on 10 and `more` from 11."""
    return f"""{LINUX}[partition.t]
cpu = {{ budget = "15ms", period = "100ms", priority = 0 }}
memory = "8MiB"
{host}
[tenants]
partition = "t"
{terms}
{more}"""


def test_the_defaults_share_out_what_the_partition_has(load):
    tenancy = load(rules("count = 16")).tenancy
    assert (tenancy.budget_us, tenancy.window_bytes) == ((15_000 - 200) // 16, 16 << 20)
    load(rules(f'count = 16\nmemory = "{tenancy.memory_bytes}B"'))
    with pytest.raises(InputError, match="over the memory of 8MiB"):
        load(rules(f'count = 16\nmemory = "{tenancy.memory_bytes + 4096}B"'))


@pytest.mark.parametrize(
    ("count", "donation", "mib"), [(1, "256KiB", 2), (8, "768KiB", 6), (4, "1028KiB", 6)]
)
def test_the_window_is_the_donations_rounded_up(load, count, donation, mib):
    loaded = load(rules(f'count = {count}\ndonation = "{donation}"'))
    assert loaded.tenancy.window_bytes == mib << 20


def test_the_table_has_the_terms_and_the_zygote(load):
    terms = 'count = 3\nbudget = "2ms"\nmemory = "384KiB"\nlease = "4s"\nwindow = "8MiB"'
    loaded = load(rules(terms, more='[process.first]\nprogram = "job.c"'))
    table = abi().view("bh_rules", pack_table(loaded, {}, {}, b"", device_key=KEY))
    said, zygote = table.tenancy, table.programs[table.tenancy.program]
    assert (said.count, said.program, said.budget_us, said.lease_us) == (3, 1, 2000, 4_000_000)
    assert (said.quota_pages, said.donated_pages, said.window_pages) == (96, 256, 2048)
    assert bytes(said.device_key) == KEY
    assert (zygote.instances, zygote.threads, zygote.shared_pages) == (4, 1, 64)
    assert zygote.starters == abi()["BH_STARTER_BOOT"]
    with pytest.raises(ValueError, match="device key"):
        pack_table(loaded, {}, {}, b"")


def test_its_partition_stays_secure_when_others_are_fenced(load):
    loaded = load(rules(more=OTHER.replace("1MiB", "40MiB")))
    assert [each.name for each in loaded.partitions if each.fenced_bytes] == ["p"]


def enclave(partition, more=""):
    return f'[enclave.e]\nprogram = "job.c"\npartition = "{partition}"\n{more}'


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (LINUX + "[tenants]\ncount = 2", 4, "missing key 'partition' in tenants"),
        (LINUX + '[tenants]\npartition = "linux"', 5, "a partition of their own"),
        (LINUX + '[tenants]\npartition = "x"', 5, "unknown partition 'x'"),
        (rules("count = 32"), 10, "should be from 1 to 31, not 32"),
        (rules("cuont = 2"), 10, "did you mean 'count'"),
        (rules('budget = "3.701ms"'), 10, "add up to 15.004ms, over the budget of 15ms.*toml:5"),
        (rules('budget = "199us"'), 10, "199us is under the limit of 200us"),
        (rules("count = 31").replace("15ms", "6ms"), 8, "31 x 200us for tenants"),
        (rules('memory = "2MiB"'), 10, "4 x 2MiB for tenants.*over the memory of 8MiB.*toml:6"),
        (rules().replace("8MiB", "1MiB"), 8, "over the memory of 1MiB"),
        (rules('memory = "64KiB"'), 10, "64KiB of secure RAM, but its stack"),
        (rules('memory = "0B"'), 10, "more than zero"),
        (rules('donation = "64KiB"'), 10, "leaves no room for a TA"),
        (rules('donation = "33MiB"'), 10, "over the limit of 32MiB"),
        (rules('donation = "32MiB"\ncount = 5'), 10, "160MiB, over the limit of 128MiB"),
        (rules('window = "2MiB"'), 10, "need a window of 4MiB, not 2MiB"),
        (rules('window = "5MiB"'), 10, "not a multiple of 2MiB"),
        (rules('window = "130MiB"'), 10, "over the limit of 128MiB"),
        (rules('shared = "0B"'), 10, "more than zero"),
        (rules().replace("1MiB", "64KiB"), 3, "linux has 64KiB of memory, but needs"),
        (rules(host='may = ["shutdown"]'), 7, r"\(rules.toml:9\), so it cannot have the right"),
        (rules(host='fenced = "1MiB"'), 7, "all of its memory is secure"),
        (rules().replace("= 0 }", "= 0, cores = [0, 1] }"), 5, "takes one core, not 2"),
        (rules(host='devices = ["aux", "lidar"]'), 7, "one device at most"),
        (rules(host='devices = ["can0"]'), 7, "must be a serial one"),
        (rules(host='devices = ["aux"]', more='[device.aux]\nsend.t = "1KiB/s"'), 12, "be shared"),
        (rules(more='[device.aux]\nsend.t = "1KiB/s"'), 12, "may not send on 'aux'"),
        (rules(more=enclave("t")), 13, "cannot hold 'e' too"),
        (rules(more=enclave("p", 'started_by = ["t"]\n') + OTHER), 14, "may not start 'e'"),
        (rules(more='[topic.x]\nsize = "8B"\npublish.t = "1/s"'), 13, "may not publish 'x'"),
        (rules(more='[topic."*"]\nsize = "8B"\nsubscribe = ["t"]'), 13, "may not subscribe"),
        (rules(more='[process.zygote]\nprogram = "job.c"'), 8, "'zygote' is already defined"),
        (rules(more="[tenants.ta.a]"), 11, "either 'source' or 'file'"),
        (rules(more='[tenants.ta.a]\nsource = "."\nfile = "job.c"'), 11, "and not both"),
        (rules(more='[tenants.ta.a]\nsource = "job.c"'), 12, "is not a folder"),
        (rules(more='[tenants.ta.a]\nfile = "gone"'), 12, "No such file"),
        (rules(more='[tenants.ta.a]\nfile = "job.c"\ndeveloper = "d"'), 13, "signed already"),
        (rules(more='[tenants.ta.a]\nsource = "."\ndeveloper = "../d"'), 13, "made of a-z"),
        (rules(more='[tenants.client."a/b"]\nsource = "job.c"'), 11, "made of a-z"),
        (rules(more='[tenants.client.c]\nsource = "rules.toml"'), 12, "is not a .c file"),
        (rules(more='[tenants.client.c]\nsource = "."\ninclude = ["gone"]'), 13, "No such file"),
    ],
    ids=lambda each: each if isinstance(each, str) and "\n" not in each else "",
)
def test_what_cannot_be_kept_is_refused_at_its_line(load, text, line, cause):
    with pytest.raises(InputError, match=f"^rules.toml:{line}: .*{cause}"):
        load(text)


def test_an_overlay_brings_tenants_or_adds_to_them(load):
    assert load(LINUX, rules().removeprefix(LINUX)).tenancy.partition == "t"
    added = '[tenants.ta.b]\nsource = "."\ndeveloper = "a"'
    tenancy = load(rules(more=APPS), added).tenancy
    assert [(each.name, each.developer) for each in tenancy.tas] == [("a", "a"), ("b", "a")]
    assert [(each.name, each.include) for each in tenancy.clients] == [("c", (Path.cwd(),))]
    with pytest.raises(InputError, match=r"overlay1.toml:2: .*defined at rules.toml:8"):
        load(rules(), "[tenants]\ncount = 2")
    with pytest.raises(InputError, match=r"overlay1.toml:1: ta 'a' .*defined at rules.toml:11"):
        load(rules(more=APPS), APPS)


def test_the_unprotected_system_has_no_tenants(load):
    derived = as_linux_processes(load(rules(more=APPS)))
    assert (derived.tenancy, derived.programs) == (None, ())


def test_check_shows_the_tenancy_and_warns_of_dma(load, capsys):
    text = rules('memory = "384KiB"', 'devices = ["aux"]', APPS)
    load(text.replace('"1MiB"', '"1MiB"\ndma = true'))
    assert main(["rules", "check", "rules.toml"]) == 0
    said = capsys.readouterr()
    lines = {" ".join(line.split()) for line in said.out.splitlines()}
    assert {"4 in t 3.7ms/100ms 384KiB 1MiB 4MiB 1s aux, for 10s", "Clients: /bin/c"} <= lines
    assert "tenants keep their keys and data in donated pages" in said.err
    assert main(["rules", "check", "rules.toml", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["tenancy"]["tas"][0]["developer"] == "a"


@pytest.mark.parametrize("platform", PLATFORMS.values(), ids=PLATFORMS)
def test_linux_is_told_of_exactly_the_window_and_its_files_stay_below(load, platform):
    text = rules('window = "128MiB"').replace('"8MiB', '"2MiB')
    loaded, at = load(text, platform=platform), board(platform.name)
    start = at["BOARD_RAM"] + at["BOARD_LINUX_BYTES"] - (128 << 20)
    Path("tree").write_bytes(device_tree(4096, 0, loaded))

    def cells(node, name):
        said = subprocess.check_output(["fdtget", "-t", "u", "tree", node, name])
        return list(map(int, said.split()))

    assert cells("/reserved-memory/tenants", "reg") == [start, 128 << 20]
    assert cells("/reserved-memory/guard", "reg") == [start - 4096, 4096]
    assert cells("/reserved-memory/tenants", "reusable") == []
    assert cells("/tee", "memory-region") == cells("/reserved-memory/tenants", "phandle")
    assert cells("/tee", "bulkhead,donation-pages") == [256]
    most_bytes = (start - at["BOARD_LINUX_INITRD"]) // 2
    check_files_fit(most_bytes, loaded)
    with pytest.raises(InputError, match=r"^rules.toml:10: .*a window of 126 MiB, not 128"):
        check_files_fit(most_bytes + 1, loaded)


TERMS = {"budget": "1ms", "memory": "384KiB", "donation": "1MiB", "window": "4MiB"}
TERMS |= {"shared": "64KiB", "grace": "1s", "lease": "1s"}
FULL = rules("\n".join(f'{key} = "{it}"' for key, it in TERMS.items()), 'devices = ["aux"]', APPS)
SIZES = st.builds('"{}{}"'.format, st.integers(0, 300), st.sampled_from(["KiB", "MiB", "ms"]))


@settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=150,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.sampled_from(range(1, FULL.count('"'), 2)), JUNK | SIZES)
def test_any_value_is_refused_with_its_line_or_fits_the_table(load, position, junk):
    parts = FULL.split('"')
    text = '"'.join(parts[:position]) + junk + '"'.join(parts[position + 1 :])
    try:
        loaded = load(text)
    except InputError as error:
        refused_at = error.line
    else:
        assert pack_table(loaded, {}, {}, b"", device_key=KEY).startswith(b"BHRL")
        return
    assert 1 <= refused_at <= text.count("\n")
