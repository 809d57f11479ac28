"""Real traffic through our two drivers, confined and not."""

import hashlib
from pathlib import Path

import pytest

pytestmark = pytest.mark.nightly

RULES = Path(__file__).with_name("rules.toml")
COUNT = 30_000
SEND, SENT = f"seq {COUNT}", "".join(f"{n + 1}\n" for n in range(COUNT)).encode()
DIGEST = hashlib.sha256(SENT).hexdigest()


class Linux:
    def __init__(self, guest, confined):
        self.guest, self.confined = guest, confined

    def run(self, command):
        status, output = self.guest.shell(command, 120)
        assert status == 0, output
        return output

    def numbers(self, folder, *names):
        return list(map(int, self.run(f"cd {folder}; cat {' '.join(names)}").split()))

    def bring_up(self, interface, subnet):
        self.run(
            f"echo 1 >/proc/sys/net/ipv6/conf/{interface}/disable_ipv6 &&"
            f" ip address add {subnet}.1/24 dev {interface} && ip link set {interface} up"
        )

    def assert_went_through_the_jar(self, driver, least_calls):
        if not self.confined:
            assert "bulkhead_jar" not in self.run("cat /proc/modules")
            return
        assert self.run(f"cat /sys/module/{driver}/jar/state") == "running"
        counts = self.numbers(f"/sys/module/{driver}/jar", "calls", "imports", "writes")
        assert min(counts) >= least_calls


@pytest.fixture(
    params=[(True, "lockstep", 1), (True, "realtime", 2), (False, "lockstep", 1)],
    ids=["confined", "two-cores", "unconfined"],
)
def linux(request, rig, tmp_path):
    confined, clock, cores = request.param
    rules = tmp_path / "rules.toml"
    rules.write_text(f"{RULES.read_text()}confined = {str(confined).lower()}\n")
    with rig.boot(rules=rules, clock=clock, cores=cores) as console:
        yield Linux(console.guest, confined)


def test_the_network_driver_carries_pings_and_tcp_and_counts_what_it_sinks(linux):
    linux.bring_up("jar-mirror", "10.8.0")
    statistics = "/sys/class/net/jar-mirror/statistics"
    assert "5 packets received" in linux.run("ping -c 5 -A -s 1000 10.8.0.2")
    # Each request and each reply goes out and comes back.
    assert linux.numbers(statistics, "tx_packets", "rx_packets", "rx_bytes") == [10, 10, 10_420]

    heard = linux.run(
        f"nc -l -p 7000 -e sh -c 'sha256sum >/tmp/sum' & sleep 1;"
        f" nc 10.8.0.2 7000 -e {SEND}; wait; cat /tmp/sum"
    )
    assert heard.split()[0] == DIGEST
    assert linux.numbers(statistics, "rx_bytes")[0] > len(SENT)

    linux.bring_up("jar-sink", "10.9.0")
    assert "0 packets received" in linux.run("ping -c 3 -i 0.1 -W 1 -s 1472 10.9.0.2 || true")
    counts = linux.numbers("/sys/class/net/jar-sink/statistics", "tx_packets", "tx_bytes")
    assert counts == [3, 3 * 1514]
    linux.assert_went_through_the_jar("jar_net", len(SENT) // 1500)
    linux.run("rmmod jar_net && insmod /lib/modules/jar-net.ko && ip link set jar-sink up")


def test_the_character_driver_passes_a_stream_between_two_processes(linux):
    # Neither size divides the queue's, and the stream is twenty times as long as that.
    heard = linux.run(
        f"{SEND} >/tmp/sent; dd if=/tmp/sent of=/dev/jar-char bs=3001 2>/dev/null &"
        f" head -c {len(SENT)} /dev/jar-char | sha256sum; wait"
    )
    assert heard.split()[0] == DIGEST
    counts = linux.numbers("/sys/module/jar_char/parameters", "bytes_written", "bytes_read")
    assert counts == [len(SENT)] * 2

    status, _ = linux.guest.shell("timeout 1 cat /dev/jar-char")
    assert status == 128 + 15, "a reader of the empty queue sleeps, and a signal ends that"
    linux.assert_went_through_the_jar("jar_char", len(SENT) // 3001)
    linux.run("rmmod jar_char && insmod /lib/modules/jar-char.ko && echo again >/dev/jar-char")
    assert linux.run("head -c 5 /dev/jar-char; echo") == "again"
