"""The bridge in a real guest, with Debian's rosmaster and rostopic, and with Cyclone DDS."""

import json
import re
import shlex
from itertools import pairwise
from pathlib import Path

import pytest

pytestmark = pytest.mark.nightly

HERE = Path(__file__).parent
STRING, BYTES = "String", "UInt8MultiArray"
LIMIT_S = 90  # of the guest's time, in which rostopic takes 10 s to start


class Rostopic:
    version, nodes = 1, ()
    list = "rostopic list"

    def echo(self, topic, _kind, count):
        return f"rostopic echo -n {count} {topic}"

    def pub(self, topic, kind, texts, per_s=2):
        values = (text if kind == STRING else [*text.encode()] for text in texts)
        documents = "".join(f"data: {json.dumps(value)}\\n---\\n" for value in values)
        return f"printf {shlex.quote(documents)} | rostopic pub -r {per_s} {topic} std_msgs/{kind}"


class Peer:
    version, nodes = 2, (HERE / "peer",)
    _PROGRAM = "/lib/ros/nodes/1-peer"
    list = f"{_PROGRAM} list | sed -n 's/^rt//p'"

    def echo(self, topic, kind, count):
        return f"{self._PROGRAM} echo rt{topic} std_msgs::msg::dds_::{kind}_ {count}"

    def pub(self, topic, kind, texts, per_s=2, verb="pub"):
        words = [verb, f"rt{topic}", f"std_msgs::msg::dds_::{kind}_", "1", str(1000 // per_s)]
        return shlex.join([self._PROGRAM, *words, *texts])


class Bench:
    def __init__(self, console, tools):
        self.console, self.guest, self.tools = console, console.guest, tools

    def shell(self, command):
        status, output = self.guest.shell(command, LIMIT_S)
        assert status == 0, f"{command}: {output}"
        return output

    def until(self, condition):
        self.shell(f"until {condition}; do sleep 1; done")

    def order(self, text):
        self.shell(f"bulkhead-proxy publish orders {text}")

    def ros_topics(self):
        return {line.split()[0] for line in self.shell(self.tools.list).splitlines()}

    def counts(self, topic):
        self.guest.run_for(2)  # They are written once a second.
        return json.loads(self.shell("cat /run/ros/counts.json"))["topics"].get(topic, {})

    def heard(self, topic):
        lines = (line.partition(": ") for line in self.console.lines("correspondent"))
        return [text for name, _, text in lines if name == topic]

    def bridge_log(self):
        return [line for line in self.console.lines("linux") if line.startswith("ros: ")]


def values(printed):
    return [json.loads(text) for text in re.findall(r"^data: (.*)$", printed, re.MULTILINE)]


@pytest.fixture(scope="module", params=[Rostopic(), Peer()], ids=["ros1", "ros2"])
def bench(request, rig, aside):
    tools = request.param
    settings = {"rules": HERE / "rules.toml", "ros": tools.version, "ros_nodes": tools.nodes}
    with rig.boot(runs=aside, **settings) as console:
        yield Bench(console, tools)


def test_a_topic_that_an_enclave_opens_later_comes_and_goes(bench):
    assert "news" not in bench.shell("bulkhead-proxy list")
    bench.order("open")
    assert values(bench.shell(bench.tools.echo("/news/N1st", BYTES, 2))) == [[*b"hot"]] * 2
    bench.order("close")
    bench.until("! bulkhead-proxy list | grep -q news")  # The bridge does not keep it alive.
    assert bench.ros_topics() == {"/orders", "/ticks"}


def test_what_fits_reaches_the_enclave_and_the_rest_is_counted(bench):
    earlier = len(bench.heard("orders"))
    bench.shell(bench.tools.pub("/orders", BYTES, ["first", "x" * 17, "y" * 16]))
    assert bench.counts("/orders")["oversize"] == 1
    assert bench.heard("orders")[earlier:] == ["first", "y" * 16]
    assert "ros: /orders has dropped 1 oversize" in bench.bridge_log()


def test_a_later_ros_topic_is_made_and_mirrored_both_ways_without_echo(bench):
    assert "chat" not in bench.shell("bulkhead-proxy list")
    questions = [f"q{number}" for number in range(30)]
    bench.shell(f"({bench.tools.pub('/chat/late', STRING, questions)}; echo >/tmp/asked) &")
    bench.shell(f"{bench.tools.echo('/chat/late', STRING, 1000)} >/tmp/chat & echo $! >/tmp/echo")
    bench.until("bulkhead-proxy list | grep -q chat-late")
    bench.order("chat")
    bench.until("[ -e /tmp/asked ] && grep -q a28 /tmp/chat")
    in_ros = values(bench.shell("kill -9 $(cat /tmp/echo); cat /tmp/chat"))

    for said in (in_ros, bench.heard("chat-late")):
        assert {f"{kind}{number}" for kind in "qa" for number in range(20, 29)} <= set(said)
        assert len(set(said)) == len(said)


def test_what_the_rules_deny_is_logged_once_and_does_not_pass(bench):
    forged = ["forged"] * 12  # over several of the bridge's surveys
    forgers = (bench.tools.pub(topic, BYTES, forged) for topic in ("/secret/plan", "/ticks"))
    spy = bench.tools.echo("/secret/plan", BYTES, 6)
    printed = bench.shell("{} & {} & {} && wait".format(*forgers, spy))

    assert values(printed) == [[*b"forged"]] * 6  # and not what the enclave publishes there
    log = bench.bridge_log()
    for way in ("/secret/plan from", "/secret/plan to", "/ticks from"):
        assert sum(line.startswith(f"ros: refused {way} ROS") for line in log) == 1
    assert "from_ros" not in bench.counts("/ticks")
    assert bench.heard("secret-plan") == []
    assert "secret" not in bench.shell("bulkhead-proxy list")


def test_mirroring_goes_on_after_a_restart(bench):
    """Of ROS 1's master. ROS 2 has none, so there it is the bridge that restarts."""
    victim = "master" if bench.tools.version == 1 else "bridge"
    bench.shell(f"kill -9 $(cat /run/ros/{victim}.pid); sleep 2; bulkhead-ros {victim}")
    if victim == "master":
        bench.console.expect("the master does not answer", LIMIT_S, "linux")
        bench.console.expect("ROS answers again", LIMIT_S, "linux")

    printed = bench.shell(bench.tools.echo("/ticks", BYTES, 5))
    ticks = [int.from_bytes(value, "little") for value in values(printed)]
    assert [later - earlier for earlier, later in pairwise(ticks)] == [1] * 4
    options = {"verb": "best-effort"} if victim == "bridge" else {}
    bench.shell(bench.tools.pub("/orders", STRING, ["again"] * 4, **options))
    assert "again" in bench.heard("orders")
