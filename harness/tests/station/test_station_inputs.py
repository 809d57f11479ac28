"""Bad objectives, keys and options are refused before anything boots."""

import shutil
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from bulkhead.cli.main import main
from bulkhead.errors import InputError
from bulkhead.experiments.attack import find_attack
from bulkhead.experiments.experiment import DEMO_FLIGHT, DRONE_RULES, Experiment, build
from bulkhead.flight.model import Kind
from bulkhead.results.station_record import Change
from bulkhead.station.authority import STATION_NAME, Authority, signing_key
from bulkhead.station.credentials import checked_credentials, development_credentials
from bulkhead.station.model import StationOptions
from bulkhead.station.objectives import read_changes
from bulkhead.station.protocol import as_changed

PLACE = "north_m = 50.0\neast_m = 10.0\n"
BAD_OBJECTIVES = {
    f"replaces = 0\n{PLACE}": "the mission has objectives 1 to 3, not 0",
    f"replaces = 4\n{PLACE}": "the mission has objectives 1 to 3, not 4",
    f"replaces = 3\n{PLACE}": "objective 3 is the landing",
    f"replaces = 1\nafter_s = 2\n{PLACE}": "asks for objective 1 before it arms",
    f"replaces = 2\nafter_s = 900\n{PLACE}": "the flight is over by then",
    f"replaces = 2\nafter_s = -1\n{PLACE}": "after_s",
    f'replaces = 2\nkind = "return"\n{PLACE}': "a return goes home",
    f"replaces = 2\nup_m = 3.0\n{PLACE}": "unknown key 'up_m'",
    "replaces = 2\nnorth_m = 5.0": "needs both north_m and east_m",
    "replaces = 2\nnorth_m = nan\neast_m = 0.0": "north_m",
    "replaces = 2\nnorth_m = 900.0\neast_m = 0.0": "not 3 m inside the fence",
}


@pytest.fixture(scope="module")
def plan():
    return DEMO_FLIGHT.plan()


@pytest.mark.parametrize(("text", "cause"), BAD_OBJECTIVES.items(), ids=range(len(BAD_OBJECTIVES)))
def test_a_bad_objective_is_refused_with_its_line(plan, tmp_path, text, cause):
    path = tmp_path / "objectives.toml"
    path.write_text(f"[[objective]]\nreplaces = 2\n{PLACE}[[objective]]\n{text}")
    with pytest.raises(InputError, match=cause) as caught:
        read_changes(path, plan)
    assert caught.value.line >= 5


def test_the_last_change_counts_at_the_height_before_and_a_return_ends_the_mission(plan):
    first, second = (Change(replaces=1, north_m=north_m, east_m=0.0) for north_m in (5.0, 9.0))
    changed = as_changed(plan, [first, Change(replaces=2, kind="return"), second])
    assert [(each.kind, each.place_m) for each in changed.objectives] == [
        (Kind.TAKEOFF, (0, 0, 10)),
        (Kind.WAYPOINT, (9, 0, 10)),
        (Kind.RETURN, (0, 0, 0)),
    ]


def spoil(folder, authority, how):
    stranger, station = Authority(signing_key(), "stranger"), folder / "station"
    last_year = datetime(2020, 1, 1, tzinfo=UTC), datetime(2021, 1, 1, tzinfo=UTC)
    match how:
        case "cannot read the file":
            (folder / "drone.key").unlink()
        case "not certificates in PEM form":
            (folder / "authority.pem").write_text("hello")
        case "not an unencrypted private key":
            shutil.copy(folder / "drone.pem", folder / "drone.key")
        case "not the key of the first certificate in drone.pem":
            shutil.copy(folder / "station.key", folder / "drone.key")
        case "a key must be RSA":
            authority.issue(station, STATION_NAME, ec.generate_private_key(ec.SECP521R1()))
        case "the drone holds 8,191":
            (folder / "authority.pem").write_text((folder / "authority.pem").read_text() * 40)
        case "the drone would refuse the station: unable to get local issuer":
            stranger.issue(station, STATION_NAME, signing_key())
        case "the drone would refuse the station: certificate has expired":
            authority.issue(station, STATION_NAME, signing_key(), last_year)
        case "the station would refuse the drone":
            stranger.issue(folder / "drone", "drone", signing_key())


@pytest.mark.parametrize(
    "cause",
    [
        "cannot read the file",
        "not certificates in PEM form",
        "not an unencrypted private key",
        "not the key of the first certificate in drone.pem",
        "a key must be RSA",
        "the drone holds 8,191",
        "the drone would refuse the station: unable to get local issuer",
        "the drone would refuse the station: certificate has expired",
        "the station would refuse the drone",
    ],
)
def test_keys_that_cannot_work_are_refused(tmp_path, cause):
    authority = Authority(signing_key())
    authority.save(tmp_path)
    authority.issue(tmp_path / "station", "base.example", signing_key())
    authority.issue(tmp_path / "drone", "drone", signing_key())
    assert checked_credentials(tmp_path).station_name == "base.example"
    spoil(tmp_path, authority, cause)
    with pytest.raises(InputError, match=cause):
        checked_credentials(tmp_path)


def test_development_keys_are_made_once_and_for_their_user_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("BULKHEAD_KEYS", str(tmp_path))
    assert development_credentials() == development_credentials()
    modes = {path.name: path.stat().st_mode & 0o777 for path in tmp_path.rglob("*.key")}
    assert modes == {"drone.key": 0o600, "station.key": 0o600}


def test_what_cannot_have_a_station_says_why(tmp_path):
    flight = Experiment(tmp_path, DEMO_FLIGHT, station=StationOptions())
    own = tmp_path / "rules.toml"
    table = "[enclave.ground-control]\n"
    own.write_text(DRONE_RULES.read_text().replace(table, f'{table}program = "vision"\n'))
    refusals = {
        "the linux system has none": {"system": "linux"},
        "irq-storm and the ground station both need the aux": {
            "attacks": (find_attack("irq-storm"),)
        },
        "needs the aux wire for linux's network, but": {"attacks": (find_attack("device-theft"),)},
        "needs the built-in ground-control": {"rules": own},
    }
    for cause, changes in refusals.items():
        with pytest.raises(InputError, match=cause):
            build(replace(flight, **changes))


def test_objectives_without_a_station_are_not_ignored(tmp_path, capsys):
    assert main(["fly", "--objectives", "x.toml", "--runs", str(tmp_path)]) == 2
    assert "need --ground-station" in capsys.readouterr().err
