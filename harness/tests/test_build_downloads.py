"""The real apt against a mirror on loopback that fails in the middle of a file."""

import hashlib
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from random import Random

import pytest

from bulkhead.build import apt, debian
from bulkhead.build.tools import run
from bulkhead.errors import RigError

CONTENT = Random(0).randbytes(3 << 20)
DEB, SECURITY_LIST = "/security/tool.deb", "/security/Packages"
SUITES = {"main": "1", "security": "2"}
UNPACK = "from bulkhead.build import debian; print(debian.unpacked('tool'))"


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    """One package, of which the security updates have a newer version."""
    top = tmp_path_factory.mktemp("mirror")
    for suite, version in SUITES.items():
        tree, deb = top / suite / "tree", top / suite / "tool.deb"
        (tree / "DEBIAN").mkdir(parents=True)
        (tree / "DEBIAN").chmod(0o755)
        control = f"Package: tool\nVersion: {version}\nArchitecture: arm64\n"
        control += "Maintainer: none\nDescription: none\n"
        (tree / "DEBIAN/control").write_text(control)
        (tree / "content").write_bytes(version.encode() + CONTENT)
        run(["dpkg-deb", "--root-owner-group", "-Znone", "--build", tree, deb])
        (top / suite / "Packages").write_text(
            f"{control}Filename: tool.deb\nSize: {deb.stat().st_size}\n"
            f"SHA256: {hashlib.sha256(deb.read_bytes()).hexdigest()}\n"
        )
    return top


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        mirror, path = self.server, os.path.normpath(self.path)
        mirror.asked.append(path)
        file, fault = mirror.folder / path[1:], mirror.faults.get(path)
        if not file.is_file():
            self.send_error(404)
            return
        body = file.read_bytes()
        half = len(body) // 2
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(body[:half])
            if fault == "stalled":
                mirror.stalled.set()
                mirror.resume.wait()
            if fault != "truncated":
                self.wfile.write(body[half:][::-1] if fault == "wrong" else body[half:])

    def log_message(self, *_):
        pass


@pytest.fixture
def sources(tmp_path, monkeypatch):
    """Makes a mirror apt's only source, with none of the host's settings."""

    def use(address):
        lines = (f"deb [trusted=yes] {address}/{suite} ./\n" for suite in SUITES)
        (tmp_path / "sources.list").write_text("".join(lines))

    (tmp_path / "none").mkdir()
    (tmp_path / "apt.conf").write_text(
        f'Dir::Etc {{ SourceList "{tmp_path}/sources.list"; SourceParts "{tmp_path}/none";'
        f' Parts "{tmp_path}/none"; Main "/dev/null"; }};'
        ' Acquire { Retries "0"; http::Proxy "DIRECT"; }; APT::Sandbox::User "root";'
    )
    monkeypatch.setenv("APT_CONFIG", str(tmp_path / "apt.conf"))
    monkeypatch.setenv("BULKHEAD_CACHE", str(tmp_path / "a cache"))
    return use


@pytest.fixture
def mirror(published, sources):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.folder, server.faults, server.asked = published, {}, []
        server.stalled, server.resume = threading.Event(), threading.Event()
        sources(f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.resume.set()
        server.shutdown()


def is_newest_and_whole(tree):
    return (tree / "content").read_bytes() == b"2" + CONTENT


@contextmanager
def stalled_build(mirror, path):
    mirror.faults[path] = "stalled"
    with subprocess.Popen([sys.executable, "-c", UNPACK], start_new_session=True) as build:
        try:
            assert mirror.stalled.wait(120)
            mirror.faults.clear()
            yield build
        finally:
            with suppress(ProcessLookupError):
                os.killpg(build.pid, signal.SIGKILL)


@pytest.mark.parametrize("fault", ["truncated", "wrong"])
def test_a_bad_download_is_refused_and_the_next_one_works(mirror, fault):
    mirror.faults[DEB] = fault
    with pytest.raises(RigError, match="Failed to fetch"):
        debian.unpacked("tool")
    assert debian.versions() == {}
    mirror.faults.clear()
    assert is_newest_and_whole(debian.unpacked("tool"))


@pytest.mark.parametrize("path", [DEB, SECURITY_LIST])
def test_a_build_that_is_killed_in_a_download_leaves_no_trace(mirror, path, tmp_path):
    with stalled_build(mirror, path):
        pass
    assert is_newest_and_whole(debian.unpacked("tool"))
    assert not list((tmp_path / "a cache").rglob("*.partial"))


def test_the_apt_that_outlives_a_killed_build_is_waited_for(mirror):
    with stalled_build(mirror, SECURITY_LIST) as build, ThreadPoolExecutor() as pool:
        build.kill()
        second = pool.submit(debian.unpacked, "tool")
        with suppress(TimeoutError):
            second.exception(timeout=0.5)
        mirror.resume.set()
        assert is_newest_and_whole(second.result())


def test_lists_that_lack_a_source_are_used_with_a_warning_and_only_once(mirror, caplog):
    def version(group):
        return apt.fetch(group, lambda index: [index.find("tool")])[0].version

    mirror.faults[SECURITY_LIST] = "truncated"
    assert version("during") == "1"
    assert "may not be the newest" in caplog.text
    mirror.faults.clear()
    assert version("after") == "2"


def test_two_builds_at_once_share_one_download(mirror):
    with stalled_build(mirror, DEB) as first, ThreadPoolExecutor() as pool:
        second = pool.submit(debian.unpacked, "tool")
        with pytest.raises(TimeoutError):
            second.result(timeout=0.3)
        mirror.resume.set()
        assert first.wait() == 0
        assert is_newest_and_whole(second.result())
    assert mirror.asked.count(DEB) == 1


def test_a_download_that_was_damaged_in_the_cache_is_not_unpacked(mirror):
    [package] = apt.fetch("tool", lambda index: [index.find("tool")])
    file = apt.archive(package)
    file.write_bytes(file.read_bytes().replace(CONTENT[:8], bytes(8)))
    with pytest.raises(RigError, match="was damaged"):
        debian.unpacked("tool")
    assert is_newest_and_whole(debian.unpacked("tool"))


FILL_THEN_GROW = """
mount -t tmpfs -o size=$1 none "$BULKHEAD_CACHE"
"$2" -c "$3" && exit 1
# With a source, or mount repeats the old options, and a user's own uid is not mapped here.
mount -o remount,size=32m none "$BULKHEAD_CACHE"
cat "$("$2" -c "$3")/content"
"""


@pytest.mark.parametrize(
    ("scheme", "size"),
    [("http", "2m"), ("file", "2m"), ("http", "5m")],
    ids=["downloading", "copying", "unpacking"],
)
def test_a_disk_that_was_full_leaves_no_trace(scheme, size, mirror, sources, tmp_path):
    if scheme == "file":
        sources(mirror.folder.as_uri())
    (tmp_path / "a cache").mkdir()
    private = ["unshare", "--map-root-user", "--mount", "sh", "-ec", FILL_THEN_GROW, "sh"]
    assert run([*private, size, sys.executable, UNPACK]) == b"2" + CONTENT
