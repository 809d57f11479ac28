"""What `bulkhead new` makes and refuses. scenarios/test_new_projects.py boots the projects."""

import errno
import json
from pathlib import Path

import pytest

from bulkhead.cli import new
from bulkhead.cli.main import dispatch
from bulkhead.errors import InputError
from bulkhead.experiments.attack import find_attack
from bulkhead.experiments.experiment import Experiment
from bulkhead.experiments.far_ends import make_device
from bulkhead.rules import load_rules

KINDS = ("enclave", "attack")


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    folder = tmp_path / "my robots"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return folder


def under(attack, rules):
    experiment = Experiment(Path("runs"), rules=rules, attacks=(find_attack(attack),))
    return experiment.fitted().written_rules()


@pytest.mark.parametrize("kind", KINDS)
def test_it_lists_what_it_made_and_leaves_no_placeholder(kind, capsys):
    assert dispatch(["new", kind, "my-2nd_one", "--json"]) == 0
    made = json.loads(capsys.readouterr().out)
    paths = sorted(Path(made["folder"]).iterdir())
    assert sorted(map(Path, made["files"])) == paths
    assert {".gitignore", "README.md"} < {each.name for each in paths}
    assert not any("NAME" in each.name + each.read_text() for each in paths)


@pytest.mark.parametrize("name", ["gateway", "boot", "pulse", "safety", "heater", "7", "x" * 31])
def test_an_awkward_name_is_still_the_users_own_enclave_under_attack(name, here):
    dispatch(["new", "enclave", name])
    rules = under("cpu-hog", here / name / "rules.toml")
    [enclave] = [each for each in rules.programs if each.name == name]
    assert (enclave.source, enclave.partition) == (here / name / f"{name}.c", "safety")


@pytest.mark.parametrize(
    ("kind", "name", "cause"),
    [
        ("enclave", "Oven", "should be made of a-z"),
        ("enclave", "", "should be made of a-z"),
        ("enclave", "my oven", "should be made of a-z"),
        ("enclave", "oven\n", "should be made of a-z"),
        ("enclave", "../oven", "its folder is made in the current one"),
        ("attack", "-rf", "start with a letter or a digit"),
        ("enclave", "x" * 32, "32 bytes, over the limit of 31"),
        ("enclave", "linux", "the trace has that name"),
        ("enclave", "loader", "the trace has that name"),
        ("enclave", "errand", "the attack heap-drain starts one of that name"),
        ("attack", "cpu-hog", "a built-in one has that name"),
        ("attack", "all", "every general attack"),
    ],
)
def test_a_bad_name_is_refused_and_nothing_is_made(kind, name, cause, here):
    with pytest.raises(InputError, match=cause):
        dispatch(["new", kind, "--", name])
    assert list(here.parent.rglob("*")) == [here]


@pytest.mark.parametrize(
    "make", [Path.mkdir, Path.touch, lambda path: path.symlink_to("elsewhere")]
)
def test_whatever_has_the_name_is_left_alone(make, here):
    make(here / "oven")
    with pytest.raises(InputError, match=r"^oven: this exists already"):
        dispatch(["new", "enclave", "oven"])
    assert list(here.rglob("*")) == [here / "oven"]


def test_an_edited_project_is_not_made_again(here):
    dispatch(["new", "enclave", "oven"])
    (here / "oven/README.md").write_text("mine")
    for kind in KINDS:
        with pytest.raises(InputError, match="exists already"):
            dispatch(["new", kind, "oven"])
    assert (here / "oven/README.md").read_text() == "mine"


def test_a_full_disk_leaves_no_half_of_a_project(here, monkeypatch):
    def write_text(path, text, encoding):
        if any(path.parent.iterdir()):
            raise OSError(errno.ENOSPC, "No space left on device")
        path.touch()

    monkeypatch.setattr(Path, "write_text", write_text)
    with pytest.raises(InputError, match="cannot make the project: No space left"):
        dispatch(["new", "enclave", "oven"])
    assert not any(here.iterdir())


def test_an_installers_bytecode_is_not_copied(here, tmp_path, monkeypatch):
    (tmp_path / "enclave/__pycache__").mkdir(parents=True)
    (tmp_path / "enclave/NAME.c").write_text("NAME")
    monkeypatch.setattr(new, "TEMPLATES", tmp_path)
    dispatch(["new", "enclave", "oven"])
    assert {each.name: each.read_text() for each in (here / "oven").iterdir()} == {"oven.c": "oven"}


def test_the_new_attack_fits_beside_the_bench_and_a_new_enclave(here):
    dispatch(["new", "enclave", "oven"])
    dispatch(["new", "attack", "forged"])
    for rules in (None, here / "oven/rules.toml"):
        sources = {each.source for each in under("./forged", rules).programs}
        assert here / "forged/victim.c" in sources


@pytest.mark.parametrize(
    ("answer", "held"),
    [
        (lambda celsius: b"1" if celsius < 60 else b"0", True),
        (lambda celsius: b"1", False),
        (lambda celsius: b"", False),
    ],
    ids=["thermostat", "stuck-on", "silent"],
)
def test_the_models_finding_holds_only_for_a_thermostat(answer, held, here):
    dispatch(["new", "enclave", "oven"])
    [simulation] = load_rules(here / "oven/rules.toml").simulations
    heater = make_device(simulation)
    heater.ready_s, received = 0.0, b""
    for turn in range(50):
        received = answer(int(heater.turn(turn / 50, received)))
    assert [each.held for each in heater.judge(1.0)] == [held]
