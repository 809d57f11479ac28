"""GNU coreutils as static arm64 programs, from Debian's source package with Debian's patches."""

import os
import shutil
import tempfile
from pathlib import Path

from bulkhead.build import apt
from bulkhead.build.cache import cached
from bulkhead.build.compiler import compiler_version
from bulkhead.build.tools import CROSS_PREFIX, run

# The libraries left out are those that the cross compiler lacks. stdbuf needs a shared one.
_CONFIGURATION = (
    f"--host={CROSS_PREFIX.rstrip('-')}",
    *("CFLAGS=-O2", "LDFLAGS=-static -s", "--disable-dependency-tracking", "--disable-nls"),
    *("--disable-acl", "--disable-xattr", "--disable-libcap", "--without-selinux"),
    *("--without-libgmp", "--without-openssl", "--enable-no-install-program=stdbuf"),
    "ac_cv_func___mktime_internal=no",  # a static link finds glibc's private one, and then has two
)


def programs() -> Path:
    """The folder that has them. The first call takes some minutes."""
    source = apt.source("coreutils")

    def make(folder: Path) -> None:
        with tempfile.TemporaryDirectory(prefix="bulkhead-coreutils-") as name:
            tree = Path(name)
            _unpack(source, tree)
            # Its check for root guards a test that a cross build never runs.
            environment = {**os.environ, "FORCE_UNSAFE_CONFIGURE": "1", "LC_ALL": "C"}
            run(["nice", "./configure", *_CONFIGURATION], tree, env=environment)
            jobs = f"-j{len(os.sched_getaffinity(0))}"
            run(["nice", "make", jobs, "SUBDIRS=.", "MANS="], tree, env=environment)
            for file in (tree / "src").iterdir():
                if not file.suffix and file.is_file() and os.access(file, os.X_OK):
                    _keep(file, folder)

    return cached("coreutils", [source, compiler_version(), *_CONFIGURATION], make)


def _unpack(source: Path, tree: Path) -> None:
    [upstream], [debian] = source.glob("*.orig.tar.xz"), source.glob("*.debian.tar.xz")
    run(["tar", "--extract", "--strip-components=1", "--file", upstream], tree)
    run(["tar", "--extract", "--file", debian], tree)
    patches = tree / "debian/patches"
    for line in (patches / "series").read_text(encoding="utf-8").splitlines():
        if name := line.partition("#")[0].strip():
            run(["patch", "--batch", "-p1", "--input", patches / name], tree)


def _keep(file: Path, folder: Path) -> None:
    is_helper = file.name in ("getlimits", "make-prime-list")
    if not is_helper and file.read_bytes().startswith(b"\x7fELF"):
        shutil.copy(file, folder / file.name.replace("ginstall", "install"))


if __name__ == "__main__":
    print(programs())
