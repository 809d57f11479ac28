"""A channel and its client: guarded, unguarded, and in the unprotected system."""

import re
from contextlib import ExitStack
from errno import EINTR, ENOSYS, EPROTO
from signal import SIGABRT, SIGKILL, SIGSEGV, SIGUSR1

import pytest

from bulkhead.abi import abi
from bulkhead.paths import FIRMWARE

nightly = pytest.mark.nightly

# Without the name that /bin/trial gives it, it is not real-time, and so shares its core.
PLAIN = "/lib/bulkhead/trial"
SIGNALLED = 128
REQUESTS = re.findall(
    r"^    EXCHANGE_(\w+),", (FIRMWARE / "lib/client/exchange.h").read_text(), re.MULTILINE
)


def until(text):
    return f"until grep -q {text} /out; do usleep 10000; done"


def test_messages_go_both_ways_through_a_guarded_channel(booted):
    with booted() as trials:
        trials.check_channel_works()
        assert len(trials.events("start", "trial")) == 2


@pytest.fixture(scope="module")
def guests(booted):
    """One at a time, as the tests come in the order of their forms."""
    with ExitStack() as stack:
        running = {}

        def guest(form):
            if form not in running:
                stack.close()
                running.clear()
                running[form] = stack.enter_context(booted(form, tools=("rival", "liar")))
            return running[form]

        yield guest


class EitherForm:
    @pytest.fixture
    def trials(self, guests):
        trials = guests(self.form)
        yield trials
        assert not trials.events("miss", "partner")

    def test_messages_of_every_size_come_back_whole(self, trials):
        assert trials.output("trial echo 150").startswith("150 echoed")

    def test_each_end_wakes_the_other(self, trials):
        """Without either bell, an echo would take one of the partner's periods or longer."""
        spent_ms = re.fullmatch(r"200 echoed in (\d+) ms", trials.output("trial ping 200"))[1]
        assert int(spent_ms) < 200 * 10 / 4

    def test_misuse_is_told_apart(self, trials):
        assert trials.output("trial sizes").splitlines() == [
            "empty: nothing to receive",
            "wait: timed out",
            "too large: wrong size",
            "too little room: wrong size",
            "passed over: nothing to receive",
            "second open: too many handles, topics, threads or instances",
            "not open: invalid argument",
        ]

    def test_it_is_an_ordinary_c_program(self, trials):
        assert trials.output("trial libc 'two words'").splitlines() == [
            "argument 'two words', constructed 1, 1.414",
            "files 1, heap 1",
            "random 1, slept 1, time 1",
            "at exit",
        ]

    def test_it_has_settings_topics_periods_and_a_log(self, trials):
        assert trials.output("trial bulkhead").splitlines() == [
            "settings 'signed'",
            "waits -9 1, 5 'hello', own 1, the rules forbid it",
            "5 periods in 100 ms",
        ]
        assert "a line from the client" in trials.log("trial")
        assert [(row["a"], row["b"]) for row in trials.events("note", "trial")] == [(7, 77)]

    def test_signals_are_blocked_interrupt_and_restart(self, trials):
        pester = "for i in $(seq 12); do usleep 30000; killall -USR1 trial; done"
        command = f": >/out; ({until('blocked')}; {pester}; echo) | trial signals >/out; cat /out"
        assert trials.output(command).splitlines() == [
            "blocked 0, unblocked 1",
            f"sleep {EINTR}, read {EINTR}, restarted 1 after 1",
        ]

    def test_registers_and_memory_survive_preemption_and_signals(self, trials):
        rounds, signals, _ = hold(trials, "", 10)
        assert rounds > 5
        assert signals > 5

    def test_the_next_client_carries_on_after_an_exit(self, trials):
        assert trials.shell("trial exit 42") == (42, "")
        trials.check_channel_works()

    def test_the_next_client_carries_on_after_half_a_message(self, trials):
        assert trials.shell("trial half")[0] == SIGNALLED + SIGKILL
        trials.check_channel_works()

    def test_the_next_client_carries_on_after_kills_at_any_moment(self, trials):
        def whole():
            return int(trials.output("trial report").split()[0])

        before = whole()
        flood = f": >/out; {PLAIN} flood >/out & {until('flooding')}"
        trials.shell(
            f"for us in $(seq 1000 1370 9000); do {flood}; usleep $us; kill -9 $!; wait; done"
        )
        assert whole() > before + 50
        trials.check_channel_works()

    @pytest.mark.parametrize("how", ["load", "code", "data", "abort"])
    def test_the_next_client_carries_on_after_a_fault(self, trials, how):
        before = len(trials.events("fault", "trial"))
        signal = SIGABRT if how == "abort" else SIGSEGV
        assert trials.shell(f"trial fault {how}")[0] == SIGNALLED + signal
        is_traced = self.form == "guarded" and how != "abort"
        assert len(trials.events("fault", "trial")) == before + is_traced
        trials.check_channel_works()


class WithAnEnclave(EitherForm):
    def test_a_second_client_is_refused(self, trials):
        first = f": >/out; {PLAIN} holding >/out & {until('holding')}"
        status, output = trials.shell(f"{first}; trial ping 1; s=$?; kill $!; wait; exit $s")
        assert status != 0
        assert re.search("another client has it|open: busy", output)
        assert trials.output("cat /out").endswith(" 0 wrong")

    def test_a_message_waits_for_an_enclave_that_restarts(self, trials):
        assert trials.shell("trial failing") == (0, "")
        assert trials.log("partner").count("open: success") == 2
        trials.check_channel_works()

    def test_the_next_client_carries_on_after_linux_restarts(self, trials):
        trials.output(f": >/out; {PLAIN} flood >/out & {until('flooding')}")
        trials.guest.send("shell", b"reboot -f\n")
        trials.guest.run_for(1)
        assert trials.output("ls /out 2>/dev/null || echo new") == "new"
        trials.check_channel_works()

    def test_the_enclave_has_had_its_deadlines_judged_throughout(self, trials):
        trials.check_channel_works()
        assert len(trials.events("release", "partner")) > trials.guest.now_s * 90


def hold(trials, between, times):
    """Beside a rival for its core, which checks its own registers too."""
    begin = f": >/out; rival & r=$!; {PLAIN} holding >/out & c=$!; {until('holding')}"
    signals = "kill -USR1 $c; usleep 30000; kill -STOP $c; usleep 10000; kill -CONT $c"
    loop = f"for i in $(seq {times}); do {signals}; {between or ':'}; done"
    output = trials.output(f"{begin}; {loop}; kill $c; wait $c; tail -1 /out; kill $r")
    found = re.fullmatch(r"(\d+) rounds, (\d+) signals, (\d+) moves, 0 wrong", output)
    assert found, output
    return map(int, found.groups())


def lie(request, result, number=0, fill=0):
    return f"{REQUESTS.index(request)} {number} {result} {fill}"


READ, WRITE, OPENAT, CLOSE, DUP3, CLOCK_GETTIME, GETPID = 63, 64, 56, 57, 24, 113, 172
CAUGHT = f"-1 {EPROTO} 0"
LIES = {
    "a true read": ("read", lie("SYSTEM_CALL", 16, READ, 9), "16 0 16"),
    "a short read": ("readv", lie("SYSTEM_CALL", 3, READ, 9), "3 0 3"),
    "a long read": ("read", lie("SYSTEM_CALL", 17, READ, 9), CAUGHT),
    "a read of 4 GiB more": ("read", lie("SYSTEM_CALL", (1 << 32) + 1, READ, 9), CAUGHT),
    "a long vector": ("readv", lie("SYSTEM_CALL", 17, READ, 9), CAUGHT),
    "no errno": ("read", lie("SYSTEM_CALL", -4096, READ), CAUGHT),
    "a long write": ("write", lie("SYSTEM_CALL", 17, WRITE), CAUGHT),
    "an open descriptor": ("open", lie("SYSTEM_CALL", 1, OPENAT), CAUGHT),
    "a vast descriptor": ("open", lie("SYSTEM_CALL", 1 << 20, OPENAT), CAUGHT),
    "another descriptor": ("dup", lie("SYSTEM_CALL", 21, DUP3), CAUGHT),
    "a count for none": ("close", lie("SYSTEM_CALL", 1, CLOSE), CAUGHT),
    "no process": ("getpid", lie("SYSTEM_CALL", 0, GETPID), CAUGHT),
    "no time": ("time", lie("SYSTEM_CALL", 0, CLOCK_GETTIME, 0x7F), CAUGHT),
    "an early waking": ("sleep", lie("WAIT", 0), "0 0 0"),
    "a false bell": ("wait", lie("WAIT", 0), "0 0 0"),
    "a long message": ("receive", lie("RECEIVE", 17, fill=9), f"{abi()['BH_E_FORMAT']} 0 0"),
    "no status": ("receive", lie("RECEIVE", -1000), f"{abi()['BH_E_FORMAT']} 0 0"),
}


@nightly
class TestGuarded(WithAnEnclave):
    form = "guarded"

    def test_buffers_outside_its_own_memory_are_refused(self, trials):
        *places, code = trials.output("trial addresses").splitlines()
        address = abi()["BH_E_ADDRESS"]
        assert {line.split(": ")[1] for line in places} == {f"{address} {address} -1"}
        assert code == "into its code: bad address"

    def test_a_signal_just_before_a_read_is_not_slept_through(self, trials):
        """The byte is still there for the next reader."""
        then = "(PESTER=1 liar pestered heeding; echo $?; cat)"
        assert trials.output(f"(sleep 1; printf x) | {then}").split() == [f"{SIGUSR1:d}", "x"]

    def test_linux_cannot_keep_a_handler_that_was_taken_away(self, trials):
        assert trials.shell("echo | PESTER=1 liar pestered ignoring") == (1, "")

    def test_a_call_that_is_not_listed_fails(self, trials):
        assert trials.output("trial call fork") == f"-1 {ENOSYS} 0"

    @pytest.mark.parametrize("name", LIES)
    def test_a_result_is_believed_only_if_it_could_be_true(self, trials, name):
        call, told, seen = LIES[name]
        assert trials.output(f"LIE='{told}' liar call {call}") == seen

    @pytest.mark.parametrize(
        "told", [lie("COMMAND", 4097), lie("COMMAND", -1), lie("COMMAND", 100, fill=0)]
    )
    def test_a_command_that_does_not_fit_is_refused(self, trials, told):
        before = len(trials.log("linux"))
        assert trials.shell(f"LIE='{told}' liar exit 0") == (126, "")
        assert "a client's command" in trials.log("linux")[before]

    def test_the_launcher_says_why_an_image_is_refused(self, trials):
        image = "/lib/bulkhead/trial.img"
        spoil = f"cp {image} /kept; echo x | dd of={image} bs=1 seek=9000 conv=notrunc 2>/dev/null"
        said = trials.shell(f"{spoil}; trial exit 0; s=$?; mv /kept {image}; exit $s")
        assert said == (126, f"trial: {image}: the body is not the one that was signed")
        trials.check_channel_works()


@nightly
class TestUnguarded(WithAnEnclave):
    form = "unguarded"


@nightly
class TestUnprotected(EitherForm):
    form = "linux"


@nightly
def test_a_client_migrates_between_two_cores_in_real_time(booted):
    with booted(clock="realtime", cores=2, tools=("rival",)) as trials:
        move = "taskset -p $((i % 2 + 1)) $c >/dev/null; usleep 50000"
        _, signals, moves = hold(trials, move, 30)
        assert signals > 10
        assert moves > 10
        for mask in (1, 2):
            assert trials.output(f"taskset {mask} trial echo 300").startswith("300 echoed")
        trials.check_channel_works()
