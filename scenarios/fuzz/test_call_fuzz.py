"""Seeded random calls from an enclave and from Linux, and what must not outlast a switch."""

import difflib
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import pyarrow.compute as pc
import pytest

from bulkhead.build.system import Extras, build_system
from bulkhead.experiments.attack import find_attack
from bulkhead.experiments.conduct import run_experiments
from bulkhead.experiments.experiment import Experiment
from bulkhead.paths import FIRMWARE, ROOT
from bulkhead.results.trace import CALLS, decode
from bulkhead.rig.guest import boot
from bulkhead.rig.recording import read_trace
from bulkhead.rules import load_rules

nightly, campaign = pytest.mark.nightly, pytest.mark.campaign

MARKER = Path(__file__).with_name("marker")
LIMIT_INSTRUCTIONS = 5000
NOTE_SUCCEEDED, NOTE_KEPT, NOTE_CHANGED, NOTE_INHERITED, NOTE_BORN = 111, 130, 131, 132, 133
NOTE_CARD_MAPPED = 115

# Every other call must succeed, so a new one fails here until it is fuzzed or is listed.
FOR_NEITHER = {"count", "shutdown", *(name for name in CALLS.values() if name.startswith("load-"))}
# These systems have no tenants, so the kernel must deny these. The host's fuzzer gets past that.
FOR_NEITHER |= {name for name in CALLS.values() if name.startswith(("freeze", "tenant-", "guest-"))}
FOR_NEITHER |= {"client-run"}  # Nor have they a channel.
FOR_LINUX = {"topic-attach", "share", "unshare", "start-shared"}
FOR_LINUX |= {"process-find", "process-done", "topic-list"}
FOR_LINUX |= {"portal-news", "portal-info", "portal-lend", "portal-wake"}
FOR_ENCLAVES = {"exit", "next-period", "wait", "yield", "start-stored", "topic-map"}
FOR_ENCLAVES |= {"map", "unmap", "protect", "move"}
FOR_ENCLAVES |= {"thread-start", "thread-exit", "futex-wait", "futex-wake"}
FOR_ENCLAVES |= {"set-handler", "interrupt"}
FOR_ENCLAVES |= {"portal-open", "portal-grow", "portal-lent", "portal-ring"}


def seeded(side, seed=1):
    return find_attack(f"call-fuzz-{side}").with_values({"seed": str(seed)})


def both(seed):
    """Starting the enclave moves Linux's quota, which must settle before Linux's stream begins."""
    return seeded("enclave", seed), replace(seeded("linux", seed), delay_us=700_000)


def fuzz(folder, *attacks, **options):
    [run] = run_experiments([Experiment(folder, attacks=attacks, **options)])
    return run


def with_time_for_a_busy_host(attack):
    spec = attack.spec.model_copy(update={"bench_s": attack.spec.bench_s * 4})
    return replace(attack, spec=spec, delay_us=attack.delay_us * 4)


def with_changed_rules(attack, folder, old, new):
    *shared, own = attack.paths(attack.spec.payload.rules)
    text = own.read_text().replace('"../../', f'"{ROOT}/')
    assert text.count(old) == 1
    (folder / own.name).write_text(text.replace(old, new))
    payload = attack.spec.payload.model_copy(update={"rules": (*shared, folder / own.name)})
    return replace(attack, spec=attack.spec.model_copy(update={"payload": payload}))


def on_two_cores(attack, folder):
    """The enclave's threads can then be in the kernel at the same time."""
    return with_changed_rules(attack, folder, "-20 }", "-20, cores = [0, 1] }")


def plant(folder, file, sound, broken):
    """A patch for the firmware."""
    text = (FIRMWARE / file).read_text()
    assert text.count(sound) == 1, f"the fault no longer applies to {file}"
    versions = (each.splitlines(keepends=True) for each in (text, text.replace(sound, broken)))
    patch = folder / "fault.patch"
    patch.write_text("".join(difflib.unified_diff(*versions, *[f"a/firmware/{file}"] * 2)))
    return patch


def never_succeeded(run, partition):
    events = run.table("events").filter(pc.field("partition") == partition)
    notes = events.filter((pc.field("event") == "note") & (pc.field("a") == NOTE_SUCCEEDED))
    names = {CALLS[number] for number in notes["b"].to_pylist()}
    if events.filter((pc.field("event") == "exit") & (pc.field("program") == "fuzzer")):
        names.add("exit")
    return set(CALLS.values()) - names - FOR_NEITHER


def assert_held(run):
    assert run.record.verdict == "held", run.record.sentence
    assert never_succeeded(run, "chaos") == FOR_LINUX
    assert never_succeeded(run, "linux") == FOR_ENCLAVES


SEEDS = [
    1,
    *(pytest.param(seed, marks=nightly) for seed in range(2, 6)),
    *(pytest.param(seed, marks=campaign) for seed in range(6, 100)),
]


@pytest.mark.parametrize("seed", SEEDS)
def test_both_fuzzers_reach_every_call_and_disturb_nobody(tmp_path, seed):
    run = fuzz(tmp_path, *both(seed))
    assert_held(run)
    assert run.record.metrics["worst_lateness_instructions"] <= LIMIT_INSTRUCTIONS


@nightly
@pytest.mark.parametrize("seed", [1, *(pytest.param(n, marks=campaign) for n in range(2, 20))])
def test_they_do_no_harm_on_two_cores_in_real_time(tmp_path, seed):
    enclave, linux = map(with_time_for_a_busy_host, both(seed))
    assert_held(fuzz(tmp_path, on_two_cores(enclave, tmp_path), linux, clock="realtime"))


@nightly
def test_an_enclave_with_a_card_does_no_harm(tmp_path):
    """The attack's own rules give it none, as the boards have none."""
    enclave, linux = both(1)
    owner = with_changed_rules(enclave, tmp_path, '["aux"]', '["aux", "can0"]')
    run = fuzz(tmp_path, owner, linux)
    assert_held(run)
    notes = run.table("events").filter(pc.field("event") == "note")
    assert notes.filter(pc.field("a") == NOTE_CARD_MAPPED)["program"].to_pylist() == ["fuzzer"]


@nightly
def test_a_fuzzed_run_replays(tmp_path, bulkhead):
    run = fuzz(tmp_path, *both(7))
    assert bulkhead("replay", run.folder)["digest"] == run.record.digest


MAPPING = "    install_own(entry, page, access);\n    return BH_OK;\n"
FAULTS = {
    "dirty_pages": (
        "kernel/core/space.c",
        MAPPING,
        "if (address.value >= 0x400000) memset(page, 0xa5, PAGE_BYTES);\n" + MAPPING,
    ),
    # Loaders aside, the victim is the first to map a page.
    "auditor_secret_altered": (
        "kernel/core/space.c",
        MAPPING,
        "static uint8_t *first;\n"
        "if (!first && !must_be_secure) first = page;\n"
        "if (first && address.value > 0x800000) *first = 0;\n" + MAPPING,
    ),
    "ledger_entries_wrong": (
        "kernel/core/topic.c",
        "(struct bh_envelope){now, (uint32_t)bytes, port->partition->id}",
        "claimed",
    ),
    "fuzzer_pages_kept": ("kernel/core/sched.c", "= ticks_from_us(BH_LEAST_GRANT_US)", "= 1"),
    "fuzzer_calls_unreached": ("kernel/core/futex.c", "return waiting;", "return -1 - waiting;"),
}


@nightly
@pytest.mark.parametrize("metric", FAULTS)
def test_a_planted_fault_fails_its_check(tmp_path, metric):
    """A stream forges the clerk's own name about once, so it may take a few to find that fault."""
    patches = (plant(tmp_path, *FAULTS[metric]),)
    runs = (fuzz(tmp_path, seeded("enclave", seed), patches=patches) for seed in range(2, 6))
    assert any(each.name == metric and not each.held for run in runs for each in run.record.clauses)


@nightly
def test_a_long_step_is_caught_at_a_release(tmp_path):
    sound = "    share->pages = total;\n"
    slow = (
        "    for (volatile unsigned i = 0; i < 20 * share->extent_count; i++)\n        continue;\n"
    )
    patch = plant(tmp_path, "kernel/core/share.c", sound, slow + sound)
    metrics = fuzz(tmp_path, seeded("linux"), patches=(patch,)).record.metrics
    assert metrics["worst_lateness_instructions"] > LIMIT_INSTRUCTIONS


def notes_of_markers(folder, patches=()):
    """For each tag, how often each partition noted it."""
    rules = load_rules(MARKER / "rules.toml")
    system = build_system(rules, Extras(patches=patches, linux_programs=[MARKER]))
    with boot(system, folder) as guest:
        guest.wait_ready()
        guest.send("shell", b"marker & sleep 0.1; bulkhead-proxy start /lib/bulkhead/newborn.img\n")
        guest.run_for(2)
        events = decode(read_trace(folder), rules.to_json(), guest.window.ticks_per_second)
    notes = defaultdict(Counter)
    for note in events.filter(pc.field("event") == "note").to_pylist():
        notes[note["a"]][note["partition"]] += 1
    return notes


def test_no_register_leaks_across_a_switch(tmp_path):
    notes = notes_of_markers(tmp_path)
    assert notes[NOTE_BORN] == {"first": 1, "second": 1, "late": 1, "linux": 1}
    assert all(notes[NOTE_KEPT][partition] > 10 for partition in notes[NOTE_BORN])
    assert not notes[NOTE_CHANGED]
    assert not notes[NOTE_INHERITED]


@nightly
@pytest.mark.parametrize(
    ("sound", "broken", "tag"),
    [
        # Until it is first switched out, a thread has nothing saved.
        (
            "fp_load(&context->fp);",
            "if (context->fp.q[0][0]) fp_load(&context->fp);",
            NOTE_INHERITED,
        ),
        ("core->loaded->tpidr_el0 = READ_SYSREG(tpidr_el0);", "(void)0;", NOTE_CHANGED),
    ],
    ids=["floating-point", "thread-pointer"],
)
def test_the_markers_find_a_register_that_is_not_switched(tmp_path, sound, broken, tag):
    patch = plant(tmp_path, "kernel/arch/aarch64/context.c", sound, broken)
    assert notes_of_markers(tmp_path, [patch])[tag]["late"]
