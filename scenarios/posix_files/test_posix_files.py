"""Unchanged static programs use files and sockets in an enclave as they do in a process."""

import errno

import pytest

LIBCS = ("glibc", "musl")
FIFO = "busybox mkfifo"


@pytest.mark.parametrize("libc", LIBCS)
@pytest.mark.parametrize("program", ["paths", "sockets"])
def test_each_call_gives_what_linux_gives(stage, program, libc):
    lines = stage.alike(f"{program}-{libc}").splitlines()
    assert len(lines) > 100
    assert lines[-1] == "done"


@pytest.mark.parametrize(
    ("manner", "libc"), [("threads", "glibc"), ("poll", "musl"), ("epoll", "musl")]
)
def test_a_tcp_server_serves_five_clients_at_once(stage, manner, libc):
    line = f"$p {manner} | (read listening; echo-musl client; cat)"
    assert stage.alike(f"echo-{libc}", line) == "160092 bytes came back\n160092 bytes echoed"


def test_a_tcp_client_reaches_a_process(stage):
    line = "echo-musl poll | (read listening; $p client; cat)"
    assert stage.alike("echo-musl", line).startswith("160092 bytes came back")


@pytest.mark.parametrize("program", ["buffers", "small-buffers", "unbuffered"])
def test_random_calls_on_one_file_see_no_buffer(stage, program):
    output = stage.alike(program, "$p shuffle && busybox md5sum f g")
    assert len(set(output.splitlines())) == 12


@pytest.mark.parametrize("line", ["seq 30 >f; ($p nibble; cat) <f", "seq 30 | ($p nibble; cat)"])
def test_the_next_process_reads_on_from_the_right_place(stage, line):
    assert stage.alike("buffers", line).split() == [str(each) for each in range(1, 31)]


@pytest.mark.parametrize("where", [">f 2>&1", ">>f 2>>f", "2>&1 | cat >f"])
def test_output_and_errors_keep_their_order(stage, where):
    output = stage.alike("buffers", f"$p alternate {where}; cat f")
    assert output.split() == [str(each) for each in range(120)]


def test_a_change_that_the_program_is_told_of_is_read(stage):
    rewrite = "read go; seq 50 99 1<>f; echo done >told"
    line = f"seq 10 59 >f; {FIFO} told; $p reread <>told | ({rewrite})"
    assert "56" in stage.alike("buffers", line).split()


def test_writes_arrive_while_the_program_sleeps(stage):
    line = "$p linger >f & until test -s f; do usleep 50000; done; usleep 500000; wc -c <f; wait"
    assert stage.alike("buffers", line) == "500"


def test_a_closed_pipe_ends_the_writer(stage):
    assert stage.alike("buffers", "($p flood; echo $? >f) | head -c 9000 | wc -c; cat f") == (
        "9000\n141"
    )


def test_a_blocked_thread_stops_no_other(stage):
    assert "whole: 180" in stage.alike("buffers", "$p threads")


@pytest.mark.parametrize("program", ["buffers", "unbuffered"])
def test_signals_do_not_disturb_calls_on_files(stage, program):
    assert stage.alike(program, "$p storm") == "signals_caught > 5: 1"


def test_a_full_device_refuses_the_first_write(stage):
    assert stage.alike("buffers", "$p overfill 9 exit >/dev/full; echo $?") == "2"


LOST = "bulkhead: write error: No space left on device"


@pytest.mark.parametrize(
    ("program", "arguments", "expected"),
    [
        ("buffers", "16 close", (0, "")),
        ("buffers", "999 exit", (2, "")),
        ("buffers", "17 close", (3, "")),
        ("buffers", "17 fsync", (4, "")),
        ("buffers", "17 exit", (1, LOST)),
        ("buffers", "17 dup2", (1, LOST)),
        ("unbuffered", "17 close", (2, "")),
    ],
)
def test_a_late_error_is_never_lost(stage, program, arguments, expected):
    """The file system holds 16 blocks."""
    line = (
        f"mkdir d; mount -t tmpfs -o size=64k d d; $p overfill {arguments} >d/f; "
        "status=$?; test $(wc -c <d/f) = 65536 || status=99; busybox umount d; exit $status"
    )
    assert stage.as_enclave(program, line) == expected


def stalled(stage, program, arguments, stopped_s):
    line = (
        f"{FIFO} out; $p {arguments} >out & "
        f"(read line; usleep 50000; kill -STOP $!; sleep {stopped_s}; kill -CONT $!; cat) <out"
    )
    status, output = stage.as_enclave(program, f"{line}; wait $!")
    assert status == 0, output
    return [each.rpartition(": ")[2] for each in output.splitlines()]


def test_an_alarm_ends_the_giving_back_of_what_was_read_ahead(stage):
    assert stalled(stage, "stalls", "rewind", 3) == [f"errno {errno.EINTR}", "'789'"]


def test_a_write_that_linux_may_yet_make_is_not_made_again(stage):
    errors = (errno.ETIMEDOUT, errno.EINTR, errno.ETIMEDOUT, errno.EAGAIN)
    assert stalled(stage, "stalls", "write", 6) == [*(f"errno {each}" for each in errors), "1"]


def test_a_close_after_a_timeout_reaches_linux_while_the_program_sleeps(stage):
    writer = "(read line <out; sleep 1; trap '' PIPE; echo x 2>&- || echo closed >f) 3<>out"
    line = f"{FIFO} in out; $p close <in >out & exec 4<>out; {writer} >in; wait; cat f"
    assert stage.as_enclave("stalls-timed", line) == (0, "closed")


def test_two_descriptors_with_one_offset_read_by_turns(stage):
    output = stage.alike("stalls", "echo abcdefghijk >g; $p turns <g 3<&0")
    assert [each.rpartition(": ")[2] for each in output.splitlines()] == ["'hi'", "'j'"]


@pytest.mark.parametrize(
    ("program", "arguments", "error", "stopped_s", "most_ms"),
    [("stalls-timed", "", errno.ETIMEDOUT, 4, 250), ("stalls", "alarms", errno.EINTR, 11, 1100)],
)
def test_a_stopped_proxy_holds_no_call_and_loses_no_data(
    stage, program, arguments, error, stopped_s, most_ms
):
    """The longest is a poll of 50 ms and then the timeout, or an alarm of 100 ms and then 1 s."""
    *results, longest_ms = stalled(stage, program, arguments, stopped_s)
    failed = f"errno {error}"
    polled = failed if error == errno.EINTR else "0"  # only poll puts a signal before its timeout
    assert results[:8] == [*[failed] * 5, polled, "0", failed]
    assert results[8:] == ["0", "'in'", "1", "' the pipe'", "'a record'", "42", "0", "0"]
    if stage.clock == "lockstep":
        assert most_ms <= int(longest_ms) < most_ms + 20
