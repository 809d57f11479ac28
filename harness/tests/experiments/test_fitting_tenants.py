"""Attacks that bring tenants fit beside a user's rules, with or without tenants of their own."""

from dataclasses import replace

import pytest

from bulkhead.errors import InputError
from bulkhead.experiments.attack import find_attack
from bulkhead.experiments.fitting import fit
from bulkhead.paths import EXAMPLES
from bulkhead.rules import load_rules

from .test_fitting import GENERAL, assert_sound, own_rules

WALLET = EXAMPLES / "wallet/rules.toml"
OVERLAY = """
[partition.guests]
cpu = { budget = "1ms", period = "10ms", priority = 0 }
memory = "3MiB"
[tenants]
partition = "guests"
count = 2
budget = "0.4ms"
[tenants.ta.thief]
source = "."
[tenants.client.thief]
source = "thief.c"
include = ["."]
"""
OWN = """
[partition.mine]
cpu = { budget = "2ms", period = "10ms", priority = 0 }
memory = "3MiB"
[tenants]
partition = "mine"
"""


@pytest.fixture
def beside(tmp_path):
    """The user's rules with the fitted overlay."""
    (folder := tmp_path / "attack").mkdir()
    (folder / "thief.c").touch()

    def whole(rules, overlay=OVERLAY):
        (folder / "overlay.toml").write_text(overlay)
        attack = find_attack("linux-crash")
        payload = attack.spec.payload.model_copy(update={"rules": (str(folder / "overlay.toml"),)})
        attack = replace(attack, spec=attack.spec.model_copy(update={"payload": payload}))
        return load_rules(rules, fit([attack], lambda *more: load_rules(rules, *more)).overlay)

    return whole


def test_they_get_a_free_name_and_budgets_that_stretch_with_the_period(beside, tmp_path):
    whole = beside(own_rules(tmp_path, "guests", cpu=(30, 100), linux=(30, 100)))
    tenancy, host = whole.tenancy, whole.partition("guests-2")
    assert tenancy.partition == host.name
    assert host.period_us > 10_000
    assert tenancy.budget_us / host.period_us == 0.04
    assert tenancy.tas[0].source == tenancy.clients[0].include[0] == tmp_path / "attack"


def test_they_join_the_users_tenancy_and_leave_its_terms(beside, tmp_path):
    rules = own_rules(tmp_path, more=OWN)
    whole = beside(rules)
    assert [each.name for each in whole.tenancy.tas] == ["thief"]
    assert replace(whole.tenancy, tas=(), clients=()) == load_rules(rules).tenancy
    assert "guests" not in [each.name for each in whole.partitions]


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ("count = 1", "7: linux-crash needs 2 tenants, not 1"),
        ('donation = "512KiB"', "7: .*a 'donation' of 1MiB, not 512KiB"),
        ('[tenants.ta.thief]\nsource = "."', "7: .*brings a ta 'thief' too"),
        ('[tenants.ta.a]\nsource = "."\ndeveloper = "thief"', "9: .*a developer 'thief' too"),
        ('[tenants.client.thief]\nsource = "step.c"', "7: .*brings a client 'thief' too"),
    ],
)
def test_a_tenancy_that_they_cannot_join_is_named(beside, tmp_path, more, cause):
    with pytest.raises(InputError, match=f"rules.toml:{cause}"):
        beside(own_rules(tmp_path, more=OWN + more))


def test_they_never_get_the_users_trusted_device(beside, tmp_path):
    overlay = OVERLAY.replace('"3MiB"', '"3MiB"\ndevices = ["aux"]')
    with pytest.raises(InputError, match="a trusted device of its own"):
        beside(own_rules(tmp_path, more=OWN), overlay)


def test_the_other_general_attacks_fit_beside_the_wallet():
    for attack in GENERAL:
        if not any("[tenants" in each.read_text() for each in attack.overlays):
            assert assert_sound(WALLET, attack).tenancy == load_rules(WALLET).tenancy
