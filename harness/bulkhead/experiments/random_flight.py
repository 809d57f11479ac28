"""A flight that a seed makes up: its mission, its world and its attack."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from bulkhead.experiments.attack import Attack, attack_names, find_attack
from bulkhead.experiments.experiment import Flight
from bulkhead.flight.random_world import write_random_world


@contextmanager
def random_flight(seed: int) -> Iterator[Flight]:
    """Its files last as long as the block. A run keeps copies among its inputs."""
    with TemporaryDirectory(prefix="bulkhead-world-") as folder:
        mission, world, fence = write_random_world(seed, Path(folder))
        yield Flight(mission, world, fence, is_random=True)


def random_attack(seed: int) -> Attack:
    """One that runs on both systems, so that a seed compares them.

    One that was made for flight gets any values of its parameters. The others keep their defaults.
    """
    random = Random(f"attack {seed}")
    attack = random.choice(_for_both_systems())
    if not attack.spec.needs.flight:
        return attack
    ranges = attack.spec.parameters.items()
    return replace(attack, values={key: random.randint(it.min, it.max) for key, it in ranges})


@cache
def _for_both_systems() -> list[Attack]:
    attacks = map(find_attack, attack_names())
    return [each for each in attacks if each.spec.control.system == "linux"]
