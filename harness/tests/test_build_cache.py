import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from bulkhead.build.cache import cached, digest
from bulkhead.build.tools import run
from bulkhead.errors import InputError, RigError


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("BULKHEAD_CACHE", str(tmp_path / "a cache"))
    return tmp_path / "a cache"


def writing(text):
    return lambda folder: (folder / "out").write_text(text)


def test_an_entry_is_made_once_for_its_kind_and_inputs():
    assert (cached("kind", ["a"], writing("first")) / "out").read_text() == "first"
    assert (cached("kind", ["a"], writing("again")) / "out").read_text() == "first"
    assert (cached("kind", ["b"], writing("other")) / "out").read_text() == "other"
    assert (cached("sort", ["a"], writing("third")) / "out").read_text() == "third"


def test_inputs_do_not_run_together():
    sequences = [[], [""], ["ab"], [b"ab"], ["a", "b"], ["b", "a"], ["ab", ""]]
    assert len({digest(inputs) for inputs in sequences}) == len(sequences)


def test_a_folder_counts_by_names_and_contents_but_not_by_place(tmp_path):
    (tmp_path / "one/sub").mkdir(parents=True)
    (tmp_path / "one/sub/a.c").write_text("a")
    two = shutil.copytree(tmp_path / "one", tmp_path / "two")
    seen = {digest([tmp_path / "one"])}
    assert digest([two]) in seen
    for change in (
        lambda: (two / "sub/a.c").write_text("b"),
        lambda: (two / "sub/a.c").rename(two / "sub/b.c"),
        lambda: (two / "sub/b.c").rename(two / "b.c"),
        lambda: (two / "link").symlink_to("../outside"),
        lambda: (tmp_path / "outside").write_text("c"),
    ):
        change()
        assert digest([two]) not in seen
        seen.add(digest([two]))


def test_a_missing_input_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.c: cannot read"):
        cached("kind", [tmp_path / "absent.c"], writing(""))


def test_an_interrupted_build_leaves_nothing(cache):
    def interrupted(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached("kind", [], interrupted)
    assert not list(cache.rglob("half"))


def test_a_killed_build_is_cleared_and_made_again(cache):
    script = """
import signal
from bulkhead.build.cache import cached
cached("kind", [], lambda folder: ((folder / "half").touch(), signal.raise_signal(9)))
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    assert list(cache.rglob("half"))
    assert (cached("kind", [], writing("whole")) / "out").read_text() == "whole"
    assert not list(cache.rglob("half"))


def test_concurrent_builds_share_one():
    together, made = threading.Barrier(4), []

    def make(folder):
        made.append(folder)
        subprocess.run(["touch", folder / "out"], check=True)

    def build(_):
        together.wait()
        return (cached("kind", [], make) / "out").exists()

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(build, range(4)))
    assert len(made) == 1


def test_byte_code_is_no_part_of_a_folder(tmp_path):
    before = digest([tmp_path])
    (tmp_path / "__pycache__").mkdir()
    assert digest([tmp_path]) == before


def test_a_source_that_is_saved_during_a_build_is_not_kept_as_the_old_one(tmp_path):
    source = tmp_path / "a.c"

    def copy(folder):
        shutil.copy(source, folder / "out")

    source.write_text("old")
    entry = cached("kind", [source], lambda folder: (source.write_text("new"), copy(folder)))
    assert (entry / "out").read_text() == "new"
    source.write_text("old")
    assert (cached("kind", [source], copy) / "out").read_text() == "old"


def test_a_source_that_never_settles_is_an_error(tmp_path):
    (source := tmp_path / "a.c").touch()
    with pytest.raises(RigError, match="changed each time"):
        cached("kind", [source], lambda folder: source.write_text(folder.name))


FULL_DISK = """
import subprocess
from bulkhead.build.cache import cached
from bulkhead.errors import RigError

def careful(folder):
    (folder / "out").write_bytes(bytes(8 << 20))

def careless(folder):
    subprocess.run("head -c 8M /dev/zero >out", shell=True, cwd=folder)

for make in (careful, careless):
    try:
        cached("kind", [], make)
    except RigError as error:
        print(error)
print((cached("kind", [], lambda folder: (folder / "out").write_text("whole")) / "out").read_text())
"""


def test_nothing_is_kept_from_a_full_disk_even_if_the_tool_did_not_notice(cache):
    cache.mkdir()
    mount = 'mount -t tmpfs -o size=4m none "$BULKHEAD_CACHE" && exec "$@"'
    private = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, "sh"]
    *errors, last = run([*private, sys.executable, "-c", FULL_DISK]).decode().splitlines()
    assert ["is full; make room" in each for each in errors] == [True, True]
    assert last == "whole"


def test_an_unusable_cache_says_how_to_move_it(cache):
    cache.touch()
    with pytest.raises(RigError, match="set BULKHEAD_CACHE"):
        cached("kind", [], writing(""))
