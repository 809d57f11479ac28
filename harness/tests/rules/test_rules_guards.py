"""What `[channel.NAME]` and `[jar]` refuse, cost and compile to."""

import json
from pathlib import Path

import pytest

from bulkhead.abi import abi
from bulkhead.cli.main import main
from bulkhead.errors import InputError
from bulkhead.experiments.experiment import DRONE_RULES, GUARD_RULES
from bulkhead.paths import FIRMWARE
from bulkhead.rules import as_linux_processes, load_rules
from bulkhead.rules.checks import warnings

from .test_rules_sharing import table_of

CLIENT_PAGES = abi()["BH_CLIENT_PAGES"]
BASE = """\
[partition.safety]
cpu = { budget = "4ms", period = "10ms", priority = 2 }
memory = "1MiB"
[partition.linux]
cpu = { budget = "3ms", period = "10ms", priority = 1 }
memory = "1MiB"
[topic.hints]
size = "8B"
publish = { linux = "1/s", safety = "1/s" }
subscribe = ["safety"]
"""


def ends(suffix="", enclave="", client=""):
    return (
        f'[enclave.brain{suffix}]\npartition = "safety"\nprogram = "job.c"\n{enclave}\n'
        f'[process.eye{suffix}]\nprogram = "job.c"\n{client}\n'
    )


def channel(more="", name="sight", client="eye", enclave="brain"):
    return f'[channel.{name}]\nclient = "{client}"\nenclave = "{enclave}"\n{more}\n'


def several(count):
    return "".join(ends(n) + channel("", f"c{n}", f"eye{n}", f"brain{n}") for n in range(count))


def module(path):
    Path(path).mkdir(parents=True)
    Path(path, "Kbuild").touch()
    return Path(path).resolve()


def test_the_client_is_the_one_process_that_linux_may_load(load):
    table = table_of(load(BASE + ends(), channel('size = "32KiB"')))
    brain, eye = table.programs[0:2]
    assert (table.channel_count, table.channels[0].enclave, table.channels[0].client) == (1, 0, 1)
    assert (brain.shared_pages, eye.shared_pages) == (8, 0)
    assert (eye.partition, eye.starters, eye.instances) == (1, 1 << 1, 1)


def test_what_channels_cost_is_added_to_the_quotas(load):
    before, after = (table_of(load(BASE + text)) for text in (ends(), several(3)))
    assert [each.fenced_pages for each in after.partitions[0:2]] == [3 * 4, 3 * CLIENT_PAGES]
    assert [it.quota_pages for it in after.partitions] == [
        it.quota_pages for it in before.partitions
    ]


def test_an_unguarded_channel_is_only_a_portal_and_takes_no_number(load):
    rules = load(BASE + several(2), "[channel.c0]\nguarded = false")
    table = table_of(rules)
    names = [each.name for each in rules.programs]
    eye, brain = (table.programs[names.index(name)] for name in ("eye0", "brain0"))
    assert (table.channel_count, names[table.channels[0].client]) == (1, "eye1")
    assert (eye.partition, eye.starters, brain.shared_pages) == (table.linux_partition, 0, 4)
    assert table.partitions[1].fenced_pages == CLIENT_PAGES
    assert [rules.program(name).signer for name in ("eye0", "eye1")] == ["", "safety"]
    assert warnings(rules) == ["channel 'c0' is not guarded: linux can read and forge it"]


def test_a_channel_takes_a_topic_from_linux_alone(load):
    [topic] = load(BASE + ends(), channel('replaces = ["hints"]')).topics
    assert [each.partition for each in topic.publishers] == ["safety"]


def test_a_dma_master_is_said_to_reach_the_channel(load):
    rules = load(BASE + ends() + channel(), "[partition.linux]\ndma = true")
    assert "channel 'sight' and its client lie in fenced RAM" in warnings(rules)[-1]


@pytest.mark.parametrize(
    ("programs", "overlay", "line", "cause"),
    [
        (ends(), '[channel.sight]\nenclave = "brain"', 1, "missing key 'client' in channel.sight"),
        (ends(), '[channel.sight]\nclient = "eye"', 1, "missing key 'enclave' in channel.sight"),
        (ends(), channel(name="Sight"), 1, "channel name 'Sight' should be made of"),
        (ends(), channel(client="eyes"), 2, "unknown program 'eyes'.*'eye'"),
        (ends(), channel(enclave="brian"), 3, "unknown program 'brian'.*'brain'"),
        (ends(), channel(client="brain"), 2, "'brain' is an enclave at rules.toml:11"),
        (ends(), channel(enclave="eye"), 3, "'eye' is a process at rules.toml:15"),
        (ends(), channel('size = "0B"'), 4, "more than zero"),
        (ends(), channel('size = "5KiB"'), 4, "not a whole number of 4KiB pages"),
        (ends(), channel('size = "1028KiB"'), 4, "1028KiB is over the limit of 1MiB"),
        (ends(), channel('guarded = "no"'), 4, "guarded"),
        (ends(), channel("gaurded = false"), 4, "gaurded.*guarded"),
        (ends(), channel('replaces = ["hint"]'), 4, "unknown topic 'hint'.*'hints'"),
        (
            ends() + '[topic.quiet]\nsize = "8B"',
            channel('replaces = ["quiet"]'),
            4,
            "linux does not publish 'quiet'",
        ),
        (ends(client="threads = 2"), channel(), 2, "one thread, but 'eye' has 2 at rules.toml:17"),
        (ends(enclave="instances = 2"), channel(), 3, "'brain' has 2 at rules.toml:14"),
        (ends(enclave='shared = "64KiB"'), channel(), 3, "has 'shared' at rules.toml:14"),
        (
            ends() + '[enclave.tool]\npartition = "safety"\nstatic = "job.c"',
            channel(enclave="tool"),
            3,
            "built from C sources, but 'tool' has 'static' at rules.toml:20",
        ),
        (ends() + "[process.i2c.bus]", channel(client="i2c"), 2, "'i2c' has 'bus'"),
        (
            ends() + ends(2) + channel(),
            channel(name="second", client="eye2"),
            3,
            "'brain' is already the enclave of channel 'sight' at rules.toml:27",
        ),
        (
            ends() + ends(2) + channel(),
            channel(name="second", enclave="brain2"),
            2,
            "'eye' is already the client of channel 'sight' at rules.toml:26",
        ),
        (
            ends() + channel(),
            '[channel.sight]\nguarded = false\nsize = "4KiB"',
            3,
            "channel 'sight' is already defined at rules.toml:18",
        ),
        (ends() + several(4), channel(), 1, "'sight' makes 5 channels, over the limit of 4"),
    ],
)
def test_an_unsound_channel_is_refused_at_its_line(load, programs, overlay, line, cause):
    with pytest.raises(InputError, match=f"^overlay1.toml:{line}: .*{cause}"):
        load(BASE + programs, overlay)


def test_an_enclave_with_files_has_no_portal_to_spare(load):
    Path("job.c").write_text('#include "bulkhead_io.h"\n')
    with pytest.raises(InputError, match=r"^overlay1.toml:3: .*needs one for bulkhead_io.h"):
        load(BASE + ends(), channel())


def test_the_channel_that_overfills_fenced_ram_is_blamed(load):
    fenced_kib = (256 << 10) - 2 * 4 * (CLIENT_PAGES + 4)
    memory = f'"257MiB"\nfenced = "{fenced_kib}KiB"'
    exactly_full = BASE.replace('"1MiB"', memory, 1) + several(2)
    load(exactly_full)
    cause = "channel 'sight' and its client take 2084KiB of fenced RAM, but 0B is left"
    with pytest.raises(InputError, match=f"^overlay1.toml:1: {cause}"):
        load(exactly_full + ends(), channel())


def test_overlays_add_to_the_jar_and_may_leave_it_open(load):
    mine, first = module("modules/mine"), '[jar]\ndrivers = ["jar-net"]\nconfined = true\n'
    rules = load(BASE + first, '[jar]\ndrivers = ["modules/mine", "jar-net"]')
    assert rules.jar.drivers == (FIRMWARE / "linux/jar-net", mine)
    assert (table_of(rules).has_jar, warnings(rules)) == (1, [])
    rules = load(BASE + first, "[jar]\nconfined = false")
    assert (table_of(rules).has_jar, len(rules.jar.drivers)) == (0, 1)
    assert "the jar is not confined" in warnings(rules)[0]
    assert [table_of(load(BASE + text)).has_jar for text in ("", "[jar]")] == [0, 1]


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ("jar-nett", "unknown driver 'jar-nett': it is not built in, nor at .*'jar-net'"),
        ("job.c", "job.c is not a folder with a Kbuild file"),
        ("b/my_driver", "the jar already has another driver 'my-driver' at overlay1.toml:3"),
        ("b/My driver", "driver name 'My driver' should be made of"),
    ],
)
def test_an_unsound_driver_is_refused_at_its_line(load, second, cause):
    for each in ("a/my-driver", "b/my_driver", "b/My driver"):
        module(each)
    with pytest.raises(InputError, match=f"^overlay1.toml:4: .*{cause}"):
        load(BASE, f'[jar]\ndrivers = [\n"a/my-driver",\n"{second}",\n]')


def test_the_unprotected_system_keeps_both_but_guards_nothing(load):
    late = ends(2, 'started_by = ["linux"]') + channel("", "late", "eye2", "brain2")
    rules = as_linux_processes(load(BASE + ends() + channel() + late + "[jar]"))
    assert [(each.name, each.signer) for each in rules.programs] == [("brain", ""), ("eye", "")]
    assert [(each.name, each.guarded) for each in rules.channels] == [("sight", False)]
    table = table_of(rules)
    assert (table.channel_count, table.has_jar, table.partitions[0].fenced_pages) == (0, 0, 0)


def test_rules_check_shows_what_was_added(load, capsys):
    load(BASE + ends() + channel() + '[jar]\ndrivers = ["jar-net", "jar-char"]')
    assert main(["rules", "check", "rules.toml"]) == 0
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert "1MiB + 16KiB fenced" in lines[1]
    assert "1MiB + 2068KiB fenced" in lines[2]
    assert "sight eye brain 16KiB safety 16KiB to safety, 2068KiB to linux" in lines
    assert "Jar: jar-net, jar-char" in lines
    assert not any(line.startswith("Portal") for line in lines)
    assert lines[-1].endswith("with 2084KiB of 256MiB fenced.")

    assert main(["rules", "check", "rules.toml", "--json"]) == 0
    summary = json.loads(capsys.readouterr().out)
    assert summary["fenced_quota_bytes"] == {"safety": 16 << 10, "linux": 2068 << 10}
    assert (summary["channels"][0]["client"], summary["jar"]["confined"]) == ("eye", True)


def test_the_guarded_drone_lets_linux_publish_nothing():
    def published(*overlays):
        topics = load_rules(DRONE_RULES, *overlays).topics
        return [it.name for it in topics for each in it.publishers if each.partition == "linux"]

    assert (published(), published(GUARD_RULES)) == (["objectives"], [])
