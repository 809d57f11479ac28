"""Every attack at both ends of each parameter's range, and long hunts."""

import pytest

from bulkhead.experiments.attack import attack_names, find_attack

pytestmark = pytest.mark.campaign

# The defaults are `make nightly`'s.
ENDS = [
    (name, f"{key}={end}")
    for name in attack_names()
    if not find_attack(name).spec.needs.flight  # test_attack_flights.py has those
    for key, parameter in find_attack(name).spec.parameters.items()
    for end in sorted({parameter.min, parameter.max} - {parameter.default})
]


@pytest.mark.parametrize(("name", "setting"), ENDS)
def test_at_the_end_of_a_range(bulkhead, name, setting):
    result = bulkhead("attack", "run", name, "--set", setting)
    print(result["defended"]["metrics"])
    assert result["outcome"] == ("known-limit" if find_attack(name).known_limits else "held")


@pytest.mark.parametrize("seed", [1, 2, 3, 4])
def test_a_long_hunt_finds_no_late_start_and_no_short_budget(bulkhead, seed):
    result = bulkhead("attack", "hunt", "--trials", 96, "--seed", seed)
    print(result["worst"])
    assert (result["outcome"], len(result["trials"])) == ("held", 96)
    assert bulkhead("replay", result["run"])["digest"] == result["digest"]
