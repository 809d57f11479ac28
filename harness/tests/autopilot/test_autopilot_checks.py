"""What is refused before the guest may speak to an autopilot."""

import json
import socket
from contextlib import closing
from threading import Event

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pymavlink.dialects.v20 import ardupilotmega as mavlink

from bulkhead.cli.main import main
from bulkhead.errors import InputError, RigError
from bulkhead.flight.geodesy import Coordinate
from bulkhead.flight.real.aircraft import connect
from bulkhead.flight.real.port import Address, open_port
from bulkhead.flight.real.preflight import Autopilot
from bulkhead.flight.world import Outage

QUESTIONS = {mavlink.MAV_CMD_REQUEST_MESSAGE, mavlink.MAV_CMD_SET_MESSAGE_INTERVAL}


def check(address, plan, attacked=False, stop=None, **options):
    with connect(Autopilot(address, **options), plan, 0, attacked, stop or Event()) as aircraft:
        return aircraft.identity


def heartbeat(ids=(1, 1), kind=mavlink.MAV_TYPE_QUADROTOR, make=3, flags=0):
    codec = mavlink.MAVLink(None, *ids)
    return codec.heartbeat_encode(kind, make, flags, 0, 0).pack(codec)


@pytest.mark.parametrize(
    ("url", "meant"),
    [
        ("/dev/ttyACM0", "serial:/dev/ttyACM0:57600"),
        ("/dev/ttyUSB0,921600", "serial:/dev/ttyUSB0:921600"),
        ("serial:///dev/ttyUSB0:115200", "serial:/dev/ttyUSB0:115200"),
        ("/dev/serial/by-path/usb-0:1:1.0", "serial:/dev/serial/by-path/usb-0:1:1.0:57600"),
        ("tcp://localhost:5760", "tcp:localhost:5760"),
        ("tcp:[::1]:5760", "tcp:[::1]:5760"),
        ("udp://:14550", "udpin:127.0.0.1:14550"),
        ("udpin:14550", "udpin:127.0.0.1:14550"),
        ("udpin:0.0.0.0:14550", "udpin:0.0.0.0:14550"),
        ("udpout:127.0.0.1:14550", "udpout:127.0.0.1:14550"),
    ],
)
def test_the_forms_of_a_url(url, meant):
    assert str(Address.parse(url)) == meant


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.lists(
        st.sampled_from(["tcp:", "udp:", "serial:", "//", "/", ":", ",", "[::1]", "57600", "0"])
        | st.text(max_size=3),
        max_size=6,
    ).map("".join)
)
def test_any_url_is_refused_or_reads_back_the_same(url):
    try:
        address = Address.parse(url)
    except InputError:
        return
    assert Address.parse(str(address)) == address


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--autopilot", "http://localhost:80"], "the forms are serial:DEVICE"),
        (["--autopilot", "tcp:localhost"], "not an autopilot's URL"),
        (["--autopilot", "tcp:localhost:70000"], "the port must be 1 to 65535"),
        (["--autopilot", "/dev/ttyS0:12"], "the baud rate must be"),
        (["--autopilot", "/absent", "--clock", "lockstep"], "needs the realtime clock"),
        (["--autopilot", "/absent", "--arm"], "unrecognized arguments"),
        (["--arm-real-aircraft"], "needs --autopilot"),
    ],
)
def test_a_bad_command_line_exits_2(words, said, capsys, tmp_path):
    assert main(["fly", *words, "--runs", str(tmp_path)]) == 2
    assert said in capsys.readouterr().err


@pytest.mark.parametrize(
    "line",
    ["wind.speed_m_s = 3.0", "gps_noise_m = 1.0", "battery_percent = 50", "battery_minutes = 5"],
)
def test_what_only_our_simulator_can_do_is_not_ignored(line, capsys, tmp_path):
    (world := tmp_path / "world.toml").write_text(line)
    assert main(["fly", "--world", str(world), "--autopilot", str(tmp_path / "absent")]) == 2
    assert f"the world sets {line.split()[0].split('.')[0]}," in capsys.readouterr().err


@pytest.mark.parametrize("transport", ["serial", "tcp", "udpin", "udpout"])
def test_a_simulator_is_known_by_its_physics(serve, hop, transport):
    identity = check(serve(transport).address, hop)
    assert (identity.firmware, identity.simulated) == ("ArduCopter 4.5.7", True)


def test_without_the_flag_an_aircraft_is_only_asked_questions(serve, capsys, tmp_path):
    served, runs = serve(simulated=False), tmp_path / "runs"
    assert main(["fly", "--autopilot", str(served.address), "--runs", str(runs), "--json"]) == 2
    assert "add --arm-real-aircraft" in json.loads(capsys.readouterr().out)["error"]
    assert {message.command for message in served.heard} == QUESTIONS
    assert not runs.exists()


def test_with_the_flag_it_passes_with_a_warning(serve, hop, caplog):
    assert not check(serve(simulated=False).address, hop, may_be_aircraft=True).simulated
    assert "cannot see real obstacles" in caplog.text


def test_the_flag_allows_no_attack_and_no_outage(serve, hop):
    with pytest.raises(InputError, match="an attack is never flown on a real aircraft"):
        check(serve(simulated=False).address, hop, attacked=True, may_be_aircraft=True)
    cut = hop.model_copy(update={"outages": (Outage(wire="autopilot", from_s=5),)})
    with pytest.raises(InputError, match="an outage is never flown"):
        check(serve(simulated=False).address, cut, may_be_aircraft=True)


@pytest.mark.parametrize(
    ("traits", "said"),
    [
        ({"says": heartbeat(ids=(2, 1))}, "an autopilot with the ids 2/1"),
        ({"speedup": 5}, "start it with --speedup 1"),
    ],
)
def test_a_wrong_link_is_refused(serve, hop, traits, said):
    with pytest.raises(InputError, match=said):
        check(serve(**traits).address, hop)


@pytest.mark.parametrize(
    ("says", "error", "said"),
    [
        (heartbeat(kind=mavlink.MAV_TYPE_FIXED_WING), InputError, "MAV_TYPE_FIXED_WING"),
        (heartbeat(make=mavlink.MAV_AUTOPILOT_PX4), InputError, "MAV_AUTOPILOT_PX4"),
        (heartbeat(flags=mavlink.MAV_MODE_FLAG_SAFETY_ARMED), InputError, "already armed"),
        (heartbeat(), InputError, "has not shown that it is a simulator"),
        (b"", RigError, "no heartbeat .* nothing came"),
        (b"\x55" * 9, RigError, "bytes came; check the baud rate"),
    ],
)
def test_one_that_answers_nothing_is_refused(serve, hop, says, error, said):
    served = serve("serial", says=says, mute=True)
    with pytest.raises(error, match=said):
        check(served.address, hop, answer_s=1)


def test_what_waited_in_the_links_buffers_proves_nothing(serve, hop):
    codec, served = mavlink.MAVLink(None, 1, 1), serve(simulated=False)
    served.backlog = codec.sim_state_encode(*[0] * 21).pack(codec)
    with pytest.raises(InputError, match="has not shown that it is a simulator"):
        check(served.address, hop)


def test_the_aircraft_must_stand_at_the_missions_home(serve, hop):
    home = hop.home.model_copy(update={"coordinate": Coordinate(-35.3632, 149.1652374)})
    with pytest.raises(InputError, match=r"7 m from the mission's home; .* -35\.3632000,"):
        check(serve().address, hop.model_copy(update={"home": home}))


def test_the_failsafe_must_be_as_the_world_says(serve, hop):
    guarded = hop.model_copy(update={"link_failsafe": True})
    assert check(serve(plan=guarded).address, guarded).simulated
    with pytest.raises(InputError, match=r"FS_GCS_ENABLE to 1 \(it is 0\), SYSID_MYGCS to 1"):
        check(serve().address, guarded)
    with pytest.raises(InputError, match="set link_failsafe = true"):
        check(serve(plan=guarded).address, hop)


def test_the_rig_waits_for_readiness_but_not_for_ever(serve, hop):
    with pytest.raises(RigError, match=r"not ready after 0\.3 s: it has no position"):
        check(serve(ready=False).address, hop, ready_s=0.3)
    (stop := Event()).set()
    with pytest.raises(RigError, match="interrupted before the flight"):
        check(serve(ready=False).address, hop, stop=stop)


def test_what_cannot_be_opened_is_named(hop, tmp_path):
    with pytest.raises(RigError, match=r"absent:57600: No such file or directory$"):
        check(Address.parse(str(tmp_path / "absent")), hop)
    with closing(socket.socket()) as bound:  # ours, and not listening
        bound.bind(("127.0.0.1", 0))
        with pytest.raises(RigError, match=r"cannot reach .* Connection refused"):
            check(Address("tcp", *bound.getsockname()), hop)


def test_a_listener_keeps_to_its_first_peer():
    first, second = (socket.socket(type=socket.SOCK_DGRAM) for _ in range(2))
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        free = probe.getsockname()
    with first, second, open_port(Address.parse(f"udpin:{free[1]}")) as port:
        for end, data in ((first, b"a"), (second, b"b"), (first, b"c")):
            end.sendto(data, free)
        assert port.read() == b"ac"
        port.write(b"d")
        assert first.recv(9) == b"d"


def test_an_autopilot_whose_arming_checks_are_off_is_not_ready(serve, hop, monkeypatch):
    """ArduPilot then has them present, but neither enabled nor healthy."""
    build = mavlink.MAVLink_sys_status_message.__init__

    def without_checks(message, present, enabled, health, *rest):
        others = ~mavlink.MAV_SYS_STATUS_PREARM_CHECK
        build(message, present, enabled & others, health & others, *rest)

    monkeypatch.setattr(mavlink.MAVLink_sys_status_message, "__init__", without_checks)
    with pytest.raises(RigError, match="its pre-arm checks are off; set ARMING_CHECK"):
        check(serve().address, hop, ready_s=0.3)
