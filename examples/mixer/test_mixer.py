"""The mixer goes on when its sources fail, and says so."""

from pathlib import Path

RULES = Path(__file__).with_name("rules.toml")


def test_it_announces_a_dead_radio_and_a_crashed_linux_and_keeps_mixing(rig):
    run = rig.run(rules=RULES, attacks="linux-crash")
    assert run.record.verdict == "held"
    findings = {each.name: each.sentence for each in run.record.clauses}
    assert "went silent: 2. Of those, 0 had no alert" in findings["headset.alerts"]
    log = (run.folder / "programs.log").read_text()
    assert "radio has gone silent" in log
    assert "music has gone silent" in log
