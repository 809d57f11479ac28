"""The rows of the group `drivers`, and the rules of the system that each needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from string import Template

from bulkhead.abi import Headers
from bulkhead.benchmarks import judge
from bulkhead.rules import LINUX
from bulkhead.tomlfile import quoted

FOLDER = judge.FOLDER / "drivers"
NATIVE = "/native"  # after a row's name
SAMPLER = "driver"  # the program, its topic, and as an enclave its partition
SETTLE_S = (
    3.0  # from Linux's shell, by when the probes are over and a chip has dozed off if it will
)


@cache
def agreed() -> Headers:
    return Headers(FOLDER / "agreed.h")


@dataclass(frozen=True)
class Setup:
    """A driver and its chip."""

    module: str  # as TOML
    compatible: str
    model: str
    address: int
    keys: str  # the rest of its table
    name: str = SAMPLER


@dataclass(frozen=True)
class Sampling:
    name: str
    setup: Setup
    samples: int
    least_per_s: float  # that the run's length allows for
    due: tuple[float, ...] = ()  # what its chip senses at rest, in IIO's units
    chip: str = ""  # as the paper has it

    @property
    def length_s(self) -> float:
        return SETTLE_S + (self.samples + 2) / self.least_per_s


@dataclass(frozen=True)
class Reading:
    name: str
    driver: str
    field: str
    line: str  # that it must give
    transactions: int = 0  # on the bus


def _timed(keys: str, name: str = SAMPLER) -> Setup:
    return Setup(quoted(FOLDER / "timed"), "bulkhead,timed", "memory", 0x50, keys, name)


def _accelerometer(keys: str) -> Setup:
    return Setup('"mma8452"', "fsl,mma8451", "mma8451", 0x1C, keys)


# Each is asked for the rate that the paper calls its chip's default.
SAMPLINGS = (
    Sampling(
        "sample-mma8452",
        _accelerometer('interrupt = true\nset = { in_accel_sampling_frequency = "800" }'),
        samples=1000,
        least_per_s=400,
        due=(0, 0, 9.81),
        chip="MMA8451",
    ),
    Sampling(
        "sample-mag3110",
        Setup(
            '"mag3110"',
            "fsl,mag3110",
            "mag3110",
            0x0E,
            'every = "12.5ms"\nset = { in_magn_sampling_frequency = "80" }',
        ),
        samples=400,
        least_per_s=40,
        due=(0.2, 0, -0.44, 15_000),
        chip="MAG3110",
    ),
    Sampling(
        "sample-isl29018",
        Setup(
            '"isl29018"',
            "isil,isl29018",
            "isl29018",
            0x44,
            'every = "90ms"\nchannels = ["in_illuminance0"]',
        ),
        samples=100,
        least_per_s=8,
        due=(400,),
        chip="ISL29023",
    ),
    Sampling(
        "sample-mpl3115",
        Setup('"mpl3115"', "fsl,mpl3115", "mpl3115", 0x60, 'every = "1s"'),
        samples=30,
        least_per_s=0.9,
        due=(101.325, 15),
        chip="MPL3115",
    ),
)
CALL = Sampling("redirected-call", _timed('every = "25ms"'), samples=400, least_per_s=30)

READINGS = (
    Reading("twin-read", SAMPLER, "in_accel_scale", "0.002394"),
    Reading("twin-read-bus", SAMPLER, "in_accel_x_calibbias", "5", transactions=1),
    *(Reading(f"twin-text-{n}", "lines", f"line_{n}", "x" * (n - 1)) for n in (8, 64, 192)),
)


def _share(driver: str) -> str:
    return f"share = {[each.field for each in READINGS if each.driver == driver]}"


READ_SETUPS = (
    _accelerometer(f'set = {{ in_accel_x_calibbias = "5" }}\n{_share(SAMPLER)}'),
    _timed(_share("lines"), "lines"),
)


def rules_text(setups: Sequence[Setup], is_native: bool) -> str:
    text = Template((FOLDER / "rules.template").read_text(encoding="utf-8")).substitute(
        chips=", ".join(f"{each.model} = {each.address:#x}" for each in setups),
        witness=quoted(FOLDER / "witness.c"),
    )
    for priority, each in enumerate(setups, start=3):
        name = each.name
        if not is_native:
            text += (
                f'\n[partition.{name}]\nmemory = "2MiB"\n'
                f'cpu = {{ budget = "1.5ms", period = "10ms", priority = {priority} }}\n'
                f'\n[enclave.{name}]\npartition = "{name}"\n'
            )
        text += (
            f"\n[{'process' if is_native else 'enclave'}.{name}.driver]\nmodule = {each.module}\n"
            f'bus = "sensors"\naddress = {each.address:#x}\ncompatible = "{each.compatible}"\n'
            f"{each.keys}\n"
            f'\n[topic.{name}]\nsize = "80B"\nsubscribe = ["witness"]\n'
            f'publish = {{ {LINUX if is_native else name} = "1000/s" }}\n'
        )
    return text
