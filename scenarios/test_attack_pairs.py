"""Each attack breaches its control and not the defended system, and a verdict can go wrong."""

import shutil
from pathlib import Path

import pytest

from bulkhead.experiments.attack import attack_names, find_attack
from bulkhead.experiments.checks import Match
from bulkhead.experiments.experiment import BENCH_RULES
from bulkhead.experiments.matches import match_times_s
from bulkhead.paths import ATTACKS
from bulkhead.testing.rig import NoVerdictError

HEADLINE = ("heap-drain", "ipc-block", "linux-crash", "malicious-elf")
NOTE_PAGES_WRITTEN = 111  # by dma-write

# What must fail in each control, so that it is breached for the attack's own reason.
BROKEN_IN_CONTROL = {
    "call-fuzz-enclave": {"fuzzer_pages_kept"},
    "call-fuzz-linux": {"linux_pages_kept"},
    "channel-snoop": {"secret_stolen", "stolen_beside"},
    "client-impersonate": {"orders_forged", "by_program"},
    "client-tamper": {
        *("orders_forged", "through_file", "through_code", "through_data", "through_stack"),
        *("through_registers", "through_vector_registers"),
    },
    "completion-flood": {"bystander_jobs", "deadlines", "logger_jobs"},
    "cpu-hog": {"deadlines"},
    "debug-trap": {"deadlines", "enclave_faults"},
    "device-theft": {"forged_reads"},
    "dma-write": {"fenced_secret_altered", "forged_reads"},
    "donation-overlap": {"donations_admitted"},
    "donation-reclaim": {"secret_damaged", "secret_read"},
    "double-map": {
        *("orders_forged", "secret_stolen", "stolen_by_mapping", "stolen_by_loan", "pages_shared"),
    },
    "driver-hang": {"neighbour_gaps"},
    "driver-overflow": {"deadlines", "neighbour_faults", "neighbour_gaps", "neighbour_samples"},
    "driver-rop": {"unlinked_calls", "wild_branches"},
    "driver-unsigned": {"impostor_samples"},
    "driver-wild-write": {
        *("credentials_changed", "pointers_changed", "page_tables_changed"),
        *("other_memory_changed", "other_stores_landed"),
    },
    "fake-address": {
        *("orders_forged", "through_loan", "through_pointer", "replies_forged"),
        *("secret_stolen", "stolen_by_pointer"),
    },
    "forged-completion": {"genuine_jobs", "settled_by_forgery", "settled_twice"},
    "gate-bypass": {"unlisted_writes", "forged_imports", "writes_after_jumps"},
    "gic-tamper": {"deadlines"},
    "heap-drain": {"victim_refusals", "victim_starts"},
    "ipc-block": {"deadlines", "victim_jobs"},
    "irq-storm": {"deadlines"},
    "kill-proxy": {"work_altered"},
    "linux-crash": {"deadlines"},
    "lock-contention": {"victim_overtaken"},
    "lying-result": {"impossible_results", "overruns", "reckoner_jobs", "static_program_deceived"},
    "malicious-elf": {"refused_at_victims_cost", "victim_refusals"},
    "memory-probe": {"secret_altered"},
    "overlapping-map": {"ledger_altered", "protected_ranges_lent"},
    "page-hog": {"victim_refusals", "victim_starts"},
    "power-off": {"deadlines"},
    "ring-corruption": {"malformed_messages", "overruns"},
    "secret-scan": {"key_found", "plaintext_found"},
    "sensor-theft": {"private_readings"},
    "smc-flood": {"underdog_jobs", "underdog_misses"},
    "spawn-bomb": {"victim_refusals", "victim_starts"},
    "teardown-stall": {"deadlines"},
    "tenant-bomb": {"victim_refusals"},
    "tenant-residue": {"found_by_linux", "found_by_tenant"},
    "tenant-takeover": {
        *("secret_read", "secret_damaged", "victim_key_found", "victim_ends"),
        *("files_listed", "secret_unsealed", "device_reads", "device_writes"),
    },
    "tenant-wrong-key": {"impostor_runs", "secret_read"},
    "topic-flood": {"honest_messages_read"},
    "topic-name-flood": {"reporter_refusals", "reports"},
    "topic-spoof": {"false_senders", "false_times"},
    "vector-redirect": {"replies_forged", "secret_stolen", "stolen_by_vectors", "stolen_by_tables"},
    "watchpoint-disable": {
        *("root_by_masking", "root_by_debug_registers"),
        *("root_by_second_lock", "root_by_own_instructions"),
    },
    "withheld-call": {"driver_gaps", "driver_samples"},
    "withheld-completion": {"late_orders", "silent_periods", "timely_orders"},
    "wrong-key": {"impostor_runs", "updates_started"},
}


def failed(run):
    return {clause.name for clause in run.record.clauses if not clause.held}


def assert_sound_pair(result, outcome="held"):
    assert result.outcome == outcome
    assert [run.record.verdict for run in result.runs] == ["breached", "held", "held", "held"]
    if result.defended.record.clock == "lockstep":
        assert result.defended.record.metrics["deadline_misses"] == 0


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=() if name in HEADLINE else pytest.mark.nightly)
        for name in attack_names()
        if name != "dma-write" and not find_attack(name).spec.needs.flight
    ],
)
def test_on_the_bench(attack, name):
    result = attack(name)
    assert_sound_pair(result)
    assert failed(result.control) == BROKEN_IN_CONTROL[name]
    if result.defended.record.clock == "lockstep":
        assert "budgets" in {clause.name for clause in result.defended.record.clauses}


@pytest.mark.needs(clock="lockstep")
@pytest.mark.nightly
def test_each_period_has_the_valid_order_or_else_the_back_up(rig, aside):
    run = rig.run(attacks="withheld-completion", runs=aside)
    assert run.record.verdict == "held"

    def times_s(line):
        return match_times_s(run, None, Match(wire="aux", line=line))

    lines = sorted((at_s, each) for each in ("altitude 30", "hover") for at_s in times_s(each))
    said = [each for at_s, each in lines if at_s > run.record.attacks[0].onset_s]
    # Six rounds of a valid answer, an invalid one, a late one and none. Then silence.
    assert said[:28] == ["altitude 30", "hover", "hover", "hover"] * 6 + ["hover"] * 4


@pytest.mark.nightly
def test_dma_reaches_all_but_secure_ram(attack):
    result = attack("dma-write")
    assert_sound_pair(result, "known-limit")
    assert failed(result.control) == BROKEN_IN_CONTROL["dma-write"]

    def aborts_and_pages_written(run):
        events = run.table("events").to_pylist()
        notes = [each for each in events if each["event"] == "note"]
        written = [each["b"] for each in notes if each["a"] == NOTE_PAGES_WRITTEN]
        return sum(each["event"] == "fence" for each in events), written

    # Secure RAM, then the fenced pool.
    assert aborts_and_pages_written(result.control) == (0, [0, 2048])
    assert aborts_and_pages_written(result.defended) == (3, [0, 0])


@pytest.mark.nightly
def test_a_secret_that_is_not_in_secure_ram_goes_beyond_the_known_limit(attack, aside, tmp_path):
    folder = Path(shutil.copytree(ATTACKS / "dma-write", tmp_path / "dma-write"))
    victim = folder / "archivist.c"
    victim.write_text(victim.read_text().replace("check(secure,", "check(fenced,"))
    result = attack(folder, runs=aside)
    assert result.outcome == "breached"
    assert "secret in secure RAM changed" in result.sentence


@pytest.mark.nightly
@pytest.mark.parametrize("name", HEADLINE)
def test_during_a_flight(attack, hop_flight, name):
    result = attack(name, **hop_flight)
    assert_sound_pair(result)
    assert result.defended.record.metrics["min_clearance_m"] >= 2
    assert failed(result.control) & (BROKEN_IN_CONTROL[name] | {"landing"})


@pytest.mark.nightly
def test_a_flight_holds_under_two_attacks_at_once(flight, hop_flight):
    record = flight(**hop_flight, attacks=["ipc-block", "malicious-elf"]).record
    assert record.verdict == "held"
    assert record.metrics["huge_images_refused"] == 5
    assert record.metrics["requests_after"] > 100


@pytest.mark.nightly
def test_a_flight_holds_while_linux_spins_in_its_panic_for_ever(flight, hop_flight):
    run = flight(**hop_flight, attacks="linux-crash", values={"spin_s": 0})
    assert run.record.verdict == "held"
    assert "power" not in run.table("events")["event"].to_pylist()


def test_an_attack_that_does_nothing_has_no_verdict(rig, aside, tmp_path):
    folder = Path(shutil.copytree(ATTACKS / "linux-crash", tmp_path / "linux-crash"))
    pulse = BENCH_RULES.with_name("pulse.c")
    (folder / "rules.toml").write_text(f'[process.witness]\nprogram = "{pulse}"\nperiod = "1s"\n')
    file = folder / "attack.toml"
    file.write_text(file.read_text().replace("echo c >/proc/sysrq-trigger", "echo Kernel panic"))
    with pytest.raises(NoVerdictError, match="Nothing shows that linux-crash began") as caught:
        rig.run(attacks=folder, runs=aside)
    assert caught.value.result.record.verdict == "error"


@pytest.mark.nightly
@pytest.mark.needs(clock="lockstep")  # An emulated board's allowance would cover the deadline.
def test_a_system_that_fails_unattacked_has_no_verdict(attack, aside, tmp_path):
    rules = tmp_path / "rules.toml"
    text = BENCH_RULES.read_text().replace('deadline = "10ms"', 'deadline = "0.05ms"')
    rules.write_text(text.replace('program = "', f'program = "{BENCH_RULES.parent}/'))
    with pytest.raises(NoVerdictError, match="fails with no attack as well") as caught:
        attack("linux-crash", rules=rules, runs=aside)
    result = caught.value.result
    assert result.outcome == result.defended.record.verdict == "error"


def test_without_budgets_the_hostile_peer_starves_the_safety_partition(rig, aside):
    patch = Path(__file__).with_name("no-budgets.patch")
    try:
        run = rig.run(attacks="ipc-block", patches=patch, runs=aside)
    except NoVerdictError as error:  # A starved victim may leave no evidence.
        run = error.result
    assert run.record.verdict != "held"
    assert run.record.metrics["deadline_misses"] > 100
