"""The asynchronous library, the module and the proxy, under Debian's Linux."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from bulkhead.build.system import build_system
from bulkhead.paths import ROOT
from bulkhead.results.tables import derive_tables
from bulkhead.results.trace import decode
from bulkhead.rig.guest import boot
from bulkhead.rig.recording import read_trace
from bulkhead.rules import load_rules

RUN = "bulkhead-proxy run /lib/bulkhead/trials.img"
KEEPER_PAGES = 16
CROWD = "bulkhead-proxy run /lib/bulkhead/crowd.img"  # the same program, with threads
ALONE = ("files", "vectors", "chains", "streams", "quota", "timeouts", "sockets", "calls")
TRIALS = {name: f"{RUN} {name}" for name in (*ALONE, "handover")}
TRIALS["fifo"] = f"mkfifo /fifo && {RUN} fifo"
TRIALS |= {name: f"{CROWD} {name}" for name in ("threads", "interruption")}


def eventually(guest, command, wanted):
    for _ in range(60):
        if (found := guest.shell(command)[1]) == wanted:
            break
        guest.run_for(0.1)
    assert found == wanted


def expect_pages(guest, pages):
    eventually(guest, "cat /sys/module/bulkhead/parameters/lent_pages", str(pages))


def listening(trial, then):
    """Runs `then` once the trial has said that it listens, with its proxy's pid in $pid."""
    return (
        f"rm -f /listening; {RUN} {trial} & pid=$!;"
        f" until [ -s /listening ]; do usleep 20000; done; {then}"
    )


def log_of(guest, rules, folder, program):
    rate, described = guest.window.ticks_per_second, rules.to_json()
    events = decode(read_trace(folder), described, rate)
    rows = derive_tables(events, described, rate, guest.now_s)["log"].to_pylist()
    return [row["text"] for row in rows if row["program"] == program and row["text"][0] != "["]


@pytest.mark.parametrize("trial", TRIALS)
def test_a_trial_passes_and_its_pages_go_back(guest, trial):
    assert guest.shell(TRIALS[trial]) == (0, "")
    expect_pages(guest, KEEPER_PAGES)


def test_the_enclave_has_the_commands_words_environment_and_descriptors(guest):
    status, output = guest.shell(f"umask 27; GREETING='a b' {RUN} echo 'x y' '' 0<&- 3<&- 5</init")
    expected = ["[x y]", "[]", "GREETING=a b", "umask 27, uid 0, descriptors 26", "first 0"]
    assert (status, output.splitlines()) == (0, expected)


def test_run_ends_as_the_enclave_did(guest):
    assert guest.shell(f"{RUN} ending exit 42") == (42, "")
    assert guest.shell(f"{RUN} ending signal 15")[0] == 128 + 15
    assert guest.shell(f"{RUN} ending fault 0") == (
        125,
        "bulkhead-proxy: trials ended without giving a status; the trace says why",
    )


def test_run_names_what_is_wrong_with_an_image(guest):
    assert guest.shell("bulkhead-proxy run /absent") == (
        127,
        "bulkhead-proxy: /absent: No such file or directory",
    )
    assert guest.shell("bulkhead-proxy run /init")[0] == 126
    cut = "head -c 9000 /lib/bulkhead/trials.img >/cut.img; bulkhead-proxy run /cut.img"
    status, output = guest.shell(cut)
    assert status == 126
    assert "size" in output


def test_each_of_several_runs_is_served_by_its_own_command(guest):
    assert guest.shell("head -c 700001 /bin/busybox >/source") == (0, "")
    pipeline = f"{RUN} copy </source | {RUN} copy | {RUN} copy >/copied && cmp /source /copied"
    assert guest.shell(pipeline) == (0, "")


def test_a_child_has_only_the_chosen_descriptors(guest):
    status, output = guest.shell(f"{RUN} spawn 3<&- | cat")
    assert status == 0
    # The shell keeps a copy of what it redirects from 10 up.
    assert [word for word in output.split() if len(word) == 1 or len(word) > 2] == ["1", "4"]


def test_signals_reach_the_enclave(guest):
    assert guest.shell(listening("signals", "kill -USR1 $pid; kill $pid; wait $pid")) == (0, "")


def test_it_sleeps_beside_a_topic(guest):
    feeding = "(usleep 500000; echo line; usleep 200000; bulkhead-proxy publish orders go)"
    assert guest.shell(f"{feeding} | {RUN} topics") == (0, "")


def test_a_flood_of_wakes_is_rationed(guest):
    status, output = guest.shell(listening("flood", "while kill -USR1 $pid; do :; done 2>&-"))
    signals, wakes = map(int, output.split())
    assert status == 0
    assert signals > 500
    assert wakes <= 64 + 400 / 4 + 1


def test_pages_outlive_a_killed_proxy_until_the_enclave_lets_go(guest):
    assert guest.shell(f"{RUN} orphan")[0] == 128 + 9
    guest.run_for(0.5)
    expect_pages(guest, KEEPER_PAGES + 96)
    assert guest.shell("bulkhead-proxy publish orders go") == (0, "")
    eventually(guest, "cat /orphan", "adopted")
    expect_pages(guest, KEEPER_PAGES)


def test_an_idle_proxy_leaves_linux_idle(guest):
    def busy_ticks():
        user, nice, system = guest.shell("head -1 /proc/stat")[1].split()[1:4]
        return int(user) + int(nice) + int(system)

    before = busy_ticks()
    guest.run_for(3)
    assert busy_ticks() - before < 15


def test_a_boot_enclave_gets_a_new_proxy_after_a_kill_and_after_a_restart(guest, rules, folder):
    eventually(guest, "cut -d' ' -f1 /kept", "1")
    assert guest.shell("kill $(cut -d' ' -f2 /kept)") == (0, "")
    eventually(guest, "cut -d' ' -f1 /kept", "2")
    expect_pages(guest, KEEPER_PAGES)

    guest.ready_s = None
    guest.send("shell", b"reboot -f\n")
    guest.wait_ready(guest.now_s + 60)
    eventually(guest, "cut -d' ' -f1 /kept", "3")
    signed_in, lost = "signed in: 1", "lost, and its memory is still there"
    assert log_of(guest, rules, folder, "keeper") == [signed_in, lost] * 2 + [signed_in]
    assert guest.shell(f"{RUN} files") == (0, "")


@pytest.mark.nightly
def test_the_trials_pass_on_two_cores_in_real_time(tmp_path):
    text = Path(__file__).with_name("rules.toml").read_text().replace("restarts = 1", "")
    text = text.replace("priority = 2 }", "priority = 2, cores = [0, 1] }")
    text = text.replace('program = "', f'core = 1\nprogram = "{Path(__file__).parent}/')
    (tmp_path / "rules.toml").write_text(text)
    with boot(build_system(load_rules(tmp_path / "rules.toml")), tmp_path, "realtime") as guest:
        assert guest.shell("ifconfig lo up") == (0, "")
        for command in (*TRIALS.values(), f"{CROWD} threads spread"):
            assert guest.shell(command) == (0, ""), command
        expect_pages(guest, KEEPER_PAGES)


def test_the_manuals_example_works_as_it_is_printed(tmp_path):
    manual = (ROOT / "docs/io.md").read_text()
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", manual, re.DOTALL)[:3])
    (tmp_path / "greet.c").write_text(blocks["c"])
    (tmp_path / "rules.toml").write_text(blocks["toml"])
    output = subprocess.check_output([sys.executable, "-c", blocks["python"]], cwd=tmp_path)
    assert output == b"(0, 'Linux')\n"
