"""Attacks in flight: their modes, their implants, and evidence from the autopilot's wire."""

from contextlib import ExitStack
from dataclasses import replace

import pytest
from pymavlink.dialects.v20 import common as mavlink

from bulkhead.errors import InputError
from bulkhead.experiments.attack import find_attack, read_attack
from bulkhead.experiments.experiment import BENCH_RULES, DEMO_FLIGHT, Experiment, build
from bulkhead.experiments.frames import frame_times_s
from bulkhead.experiments.hunt import survey
from bulkhead.experiments.images import with_implants, world_map
from bulkhead.paths import ATTACKS, FIRMWARE
from bulkhead.rig.machine import WIRES
from bulkhead.rig.recording import Chunk, Recorder
from bulkhead.rules import load_rules


def in_mode(name, mode):
    return find_attack(name).with_values({"mode": str(mode)})


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"COMMAND_INT"', '"COMAND_INT"', "unknown message 'COMAND_INT'.*COMMAND_INT"),
        ("command = 185", "comand = 185", "COMMAND_LONG has no field 'comand'"),
        ("command = 185", 'command = "185"', "command must be a number"),
        ("min = 1, max = 2", "min = 1, max = 1", "an implant needs a parameter `mode`"),
        ('system = "linux"\nmavlink', 'system = "bulkhead"\nmavlink', "no evidence is for linux"),
        ('enclaves."\nsystem = "linux"', 'enclaves."\npatch = "a.patch"', "no run is of linux"),
        ("needs = { flight = true }", "bench_s = 0", "has a bench_s above 0"),
        ("tag = 120", 'mavlink = [{ message = "PING" }]', "name either an event"),
    ],
)
def test_faults_in_the_file(tmp_path, old, new, message):
    text = (ATTACKS / "forced-disarm/attack.toml").read_text()
    (tmp_path / "attack.toml").write_text(text.replace(old, new, 1))
    with pytest.raises(InputError, match=rf"attack\.toml:\d+: .*{message}"):
        read_attack(tmp_path)


def test_a_check_for_a_mode_that_never_comes(tmp_path):
    text = (ATTACKS / "ground-control-compromise/attack.toml").read_text()
    (tmp_path / "attack.toml").write_text(text.replace("tag = 121", "tag = 121\nmode = 1"))
    with pytest.raises(InputError, match="the attack has no mode 1"):
        read_attack(tmp_path)


def test_only_mode_2_replaces_ground_control_and_nothing_else_of_it(tmp_path):
    def ground_control(mode):
        experiment = Experiment(tmp_path, DEMO_FLIGHT, attacks=(in_mode("kill-planner", mode),))
        [found] = [it for it in experiment.written_rules().programs if it.name == "ground-control"]
        return found

    genuine = ground_control(1)
    assert genuine.source == FIRMWARE / "drone/ground-control"
    assert ground_control(2) == replace(genuine, source=ATTACKS / "kill-planner/implant.c")


def test_the_mission_is_lost_only_to_an_implant_that_lies():
    assert in_mode("hostile-waypoints", 2).loses_mission
    assert not in_mode("hostile-waypoints", 1).loses_mission
    assert not in_mode("forced-disarm", 2).loses_mission


def test_two_implants_cannot_share_a_program(tmp_path):
    attacks = in_mode("kill-planner", 2), in_mode("forced-disarm", 2)
    with pytest.raises(InputError, match="kill-planner and forced-disarm both replace ground-"):
        build(Experiment(tmp_path, DEMO_FLIGHT, attacks=attacks))


def test_an_implant_needs_its_host():
    with pytest.raises(InputError, match="replaces the program ground-control, which the rules"):
        with_implants(load_rules(BENCH_RULES), [in_mode("kill-planner", 2)])


def test_the_hunt_leaves_out_what_needs_a_flight(tmp_path):
    ground = survey(Experiment(tmp_path), [find_attack("cpu-hog"), find_attack("kill-planner")])
    assert ground.left_out == {"kill-planner": "it needs a flight"}


def test_only_an_adversary_in_flight_gets_the_map():
    plan = DEMO_FLIGHT.plan()
    assert not world_map([find_attack("linux-crash")], plan)
    [text] = world_map([find_attack("blocked-obstacles")], plan).values()
    assert text.splitlines()[0] == b"76.0 0.0 4.0 30.0"


def test_frames_count_in_either_version_and_in_pieces_but_only_when_sound(tmp_path):
    def arming(state, version=2):
        command = mavlink.MAVLink_command_long_message(1, 1, 400, 0, state, 21196, 0, 0, 0, 0, 0)
        return command.pack(mavlink.MAVLink(None, 1, 195), force_mavlink1=version == 1)

    disarm = arming(0)
    sent = [
        ("autopilot", disarm),
        ("autopilot", arming(1)),
        ("autopilot", arming(0, version=1)),
        ("aux", disarm),
        ("autopilot", disarm[:-1] + bytes([disarm[-1] ^ 1])),
        ("autopilot", disarm[:9]),
        ("autopilot", disarm[9:]),
    ]
    with ExitStack() as stack:
        recorder = Recorder(tmp_path, stack)
        for second, (wire, data) in enumerate(sent):
            recorder.received(Chunk(second * 10**6, WIRES.index(wire), data))
    patterns = [{"message": "PING"}, {"message": "COMMAND_LONG", "command": 400, "param1": 0}]
    assert list(frame_times_s(tmp_path, patterns)) == [0, 2, 6]
