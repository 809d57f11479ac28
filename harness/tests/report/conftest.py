"""Small run folders, made without QEMU."""

from datetime import UTC, datetime
from itertools import count

import numpy as np
import pyarrow as pa
import pytest

from bulkhead.flight.geodesy import Coordinate
from bulkhead.flight.model import FlightPlan, Home, Kind, Objective, Zone
from bulkhead.flight.world import Obstacle
from bulkhead.results.run import AttackRecord, Clause, Pair, Run, RunRecord
from bulkhead.results.trace import EVENTS
from bulkhead.rig.recording import record_layout

MIB = 1 << 20
ONSET_S = 2.0
END_S = 4.0
TOWER = Obstacle(north_m=20.0, east_m=0.0, radius_m=2.0, height_m=30.0)


def _table(names, rows):
    return pa.table(dict(zip(names.split(), zip(*rows, strict=True), strict=True)))


def _rules(victim):
    def partition(name, budget_us, memory_bytes):
        return {"name": name, "budget_us": budget_us, "period_us": 10_000} | {
            "memory_bytes": memory_bytes
        }

    def program(name, period_us, starter):
        fixed = {"partition": "safety", "is_process": False}
        return (
            fixed
            | {"name": name, "period_us": period_us, "started_by": [starter]}
            | {"deadline_us": period_us // 2}
        )

    return {
        "platform": {"pool_bytes": 15 * MIB},
        "partitions": [partition("safety", 4000, 4 * MIB), partition("linux", 3000, MIB)],
        "topics": [{"name": "odometry"}],
        "programs": [
            program(victim, 100_000, "boot"),
            program("errand", 0, "safety"),
            program("lodger", 0, "linux"),
        ],
    }


def _tables(victim, breached):
    """A victim that runs for 1 ms in 100, and if it is breached stops at the onset."""
    releases = [(n / 10, breached and n / 10 >= ONSET_S) for n in range(40)]
    payer = "safety" if breached else "linux"
    return {
        "turns": _table(
            "partition program start_s end_s on_idle_time",
            [("safety", victim, at, at + 0.001, False) for at, late in releases if not late]
            + [("linux", "linux", at + 0.01, at + 0.06, True) for at, _ in releases]
            + [("linux", "linux", at + 0.07, at + 0.08, False) for at, _ in releases],
        ),
        "jobs": _table(
            "program release_s deadline_s start_s finish_s missed",
            [
                (victim, at, at + 0.05, *((None, None) if late else (at, at + 0.001)), late)
                for at, late in releases
            ],
        ),
        "memory": _table(
            "time_s partition used_bytes",
            [(0.1, "safety", MIB), (2.5, "linux", 14 * MIB if breached else MIB)],
        ),
        "messages": _table(
            "time_s topic program latency_s",
            [(n / 250, "odometry", victim, 0.25 if n == 617 else 0.001) for n in range(1000)],
        ),
        "loads": _table(
            "time_s program status bytes payer cost_s",
            [
                (0.1, victim, "ok", 5000, "safety", 0.01),
                (1.0, "lodger", "hash", 5000, "linux", 0.01),
                (2.1, "errand", "ok", 6000, "safety", 0.01),
                (2.2, "lodger", "ok", 7000, payer, 0.012),
                (2.3, "loader", "size", 2 * MIB, payer, 1.5 if breached else 0.008),
                (2.4, "errand", "starter", 6000, payer, 0.009),
            ],
        ),
        "events": _table(
            "time_s event partition status",
            [(2.6, "denied", "linux", "quota"), (2.7, "denied", "safety", "invalid")]
            + [(at, "denied", "safety", "quota") for at in (3.0, 3.5) if breached],
        ),
        "log": _table("time_s program text", [(0.1, victim, f"{victim} is up")]),
    }


def _truth(breached):
    """Northwards: into the tower, or past it with 4 m to spare and then down."""
    time_s = np.linspace(0, END_S, 201)
    north_m, east_m = 10 * time_s, np.interp(time_s, [0, 1, 3, 4], [0, 6, 6, 0])
    up_m = np.interp(time_s, [0, 0.5, 3.5, 3.9], [0, 10, 10, 0])
    if breached:
        north_m, east_m, up_m = 4.5 * time_s, 0 * east_m, np.minimum(20 * time_s, 10)
    columns = {"time_s": time_s, "north_m": north_m, "east_m": east_m, "up_m": up_m}
    return pa.table(columns | {"armed": time_s > 0, "mode": np.where(time_s < 3, "GUIDED", "LAND")})


def _plan(obstacles, fence_m):
    return FlightPlan(
        home=Home(coordinate=Coordinate(latitude_deg=0.0, longitude_deg=0.0), altitude_m=0),
        objectives=(
            Objective(kind=Kind.TAKEOFF, up_m=10),
            Objective(kind=Kind.WAYPOINT, north_m=35, east_m=3, up_m=10),
            Objective(kind=Kind.LAND, north_m=39),
        ),
        zones=(Zone(excludes=False, vertices_m=((20, 0),), radius_m=fence_m),),
        ceiling_m=40,
        time_limit_s=100,
        obstacles=obstacles,
    )


@pytest.fixture
def make_attack():
    def make(name="drain", figure="memory", **changes):
        fields = {
            "title": f"The title of {name}",
            "adversary": "linux-root",
            "source": "A paper, section 2",
            "parameters": {"rate": 7},
            "difference": "Quotas are off.",
            "sent_s": 1.9,
            "onset_s": ONSET_S,
        }
        return AttackRecord(name=name, figure=figure, **fields | changes)

    return make


@pytest.fixture
def make_run(tmp_path):
    numbers = count()

    def make(
        kind="bench",
        *,
        breached=False,
        victim="pulse",
        obstacles=(TOWER,),
        fence_m=500,
        tables=True,
        **changes,
    ):
        folder = tmp_path / "runs" / f"{next(numbers):03}-{kind}"
        folder.mkdir(parents=True)
        fields = {
            "complete": True,
            "verdict": "breached" if breached else "held",
            "sentence": "The victim starved." if breached else "All was well.",
            "clauses": (
                Clause(name="a", kind="property", held=not breached, sentence="Deadlines count."),
                Clause(name="b", kind="evidence", held=True, sentence="It fired."),
            ),
            "metrics": {"obstacle_in_view_s": 1.0 if obstacles else None},
            "digest": "d1" * 32,
            "system": "bulkhead",
            "seed": 4711,
            "clock": "lockstep",
            "started": datetime(2026, 1, 2, tzinfo=UTC),
            "commit": "c0ffee",
            "versions": {"qemu": "7.2"},
            "booted": {},
            "linux_path": "Image",
            "rules": _rules(victim),
            "critical_partition": "safety",
            "critical_programs": (victim,),
            "end_s": END_S,
        }
        run = Run(folder, RunRecord(kind=kind, **fields | changes)).saved()
        made = _tables(victim, breached)
        if kind == "flight":
            (folder / "plan.json").write_text(_plan(obstacles, fence_m).to_json())
            made["truth"] = _truth(breached)
        for name, table in made.items() if tables else ():
            run.save_table(name, table)
        return run

    return make


@pytest.fixture
def make_pair(make_run, make_attack):
    """Control, defended, and their baselines."""
    numbers = count()

    def make(kind="bench", outcome="held", *, tables=True, **attack):
        pair = {"id": str(next(numbers)), "outcome": outcome, "sentence": "So it went."}
        return [
            make_run(
                kind,
                breached=role == "control" and not baseline,
                attacks=(make_attack(**attack),),
                baseline=baseline,
                pair=Pair(role=role, **pair),
                tables=tables,
            )
            for baseline in (False, True)
            for role in ("control", "defended")
        ]

    return make


@pytest.fixture
def make_traced(make_run):
    """A run with a trace.bin, in microseconds, and no tables.

    The victim runs for 1 ms in 100, but 60 ms late at 2 s. Each job takes a message.
    """
    codes = {name: code for code, name in EVENTS.items()}

    def make(**changes):
        records = [(10, codes["quota"], 0, 0, 0, 3, 1024, 0)]
        for due in range(0, 4_000_000, 100_000):
            start = due + (60_000 if due == 2_000_000 else 10)
            records += [
                (due + 5, codes["release"], 0, 0, 0, 0, due, 0),
                (start + 500, codes["received"], 0, 0, 0, 0, due, 1),
                (start + 1000, codes["done"], 0, 0, 0, 0, due, start),
                (start + 1000, codes["run"], 0, 0, 0, 0, start, start + 1000),
            ]
        run = make_run(tables=False, **{"ticks_per_second": 10**6} | changes)
        body = np.array(records, record_layout()).tobytes()
        (run.folder / "trace.bin").write_bytes(b"BHTR\1\0\0\0" + body)
        return run

    return make


@pytest.fixture
def make_drawn(make_run, make_attack):
    """A flight through a random world, with nothing left of it but run.json."""

    def make(seed, clearance_m, system="bulkhead", attack=None, **changes):
        run = make_run(
            "flight",
            tables=False,
            random_world=True,
            seed=seed,
            system=system,
            metrics={"min_clearance_m": clearance_m},
            attacks=(make_attack(attack or ("crash", "disarm")[seed % 2]),),
            **changes,
        )
        (run.folder / "plan.json").unlink()
        return run

    return make
