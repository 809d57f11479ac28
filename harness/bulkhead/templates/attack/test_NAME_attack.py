"""Boots the control and the defended system on QEMU, each with the attack and without."""

from pathlib import Path

from bulkhead.testing.rig import Rig

ATTACK = Path(__file__).parent


def test_forged_orders_reach_the_victim_only_in_the_control(rig: Rig) -> None:
    pair = rig.attack(ATTACK, values={"orders": 12})
    assert pair.outcome == "held", pair.sentence

    # The control is breached for this attack's reason, and for no other.
    failed = [clause.name for clause in pair.control.record.clauses if not clause.held]
    assert failed == ["forged_orders_read"]
    assert pair.control.record.metrics["forged_orders_read"] == 12

    # By the kernel's own trace, it refused each forgery.
    events = pair.defended.table("events").to_pylist()
    refused = [each for each in events if (each["event"], each["partition"]) == ("denied", "linux")]
    assert len(refused) == 12
