"""Downloads from the host's own apt sources, without root and without changing the system."""

import email
import fcntl
import hashlib
import logging
import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pydantic import BaseModel, ValidationError

from bulkhead.build.cache import cached, digest, discard, locked
from bulkhead.build.tools import run
from bulkhead.errors import RigError
from bulkhead.paths import cache_folder

GUEST_ARCHITECTURE = "arm64"
RELEASE = "bookworm"

_log = logging.getLogger(__name__)
_DEB = "package.deb"

# The host's hooks would refresh the host's own software catalogues.
_NO_HOOKS = """\
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
#clear APT::Architectures;
"""


@dataclass(frozen=True)
class Section:
    """A part of Debian's archive that a host's sources usually leave out."""

    suite: str
    component: str

    def __str__(self) -> str:
        return f"{self.suite}-{self.component}"


class Package(BaseModel, frozen=True):
    name: str
    architecture: str
    version: str
    sha256: str
    depends: tuple[str, ...]

    def dependency(self, pattern: str) -> str:
        for name in self.depends:
            if re.fullmatch(pattern, name):
                return name
        raise RigError(f"Debian's {self.name} {self.version} depends on nothing like {pattern}")

    def is_in(self, path: Path) -> bool:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == self.sha256


class _Resolution(BaseModel, frozen=True):
    """Packages that belong together, at the versions that were first downloaded."""

    packages: tuple[Package, ...]


class Index:
    """A private copy of apt's package lists, for the guest's architecture and the host's."""

    def __init__(self, folder: Path) -> None:
        self.host_architecture = run(["dpkg", "--print-architecture"]).decode().strip()
        self._folder = folder
        self._updated = folder / "updated"
        self._update_failure = ""
        self._sources: dict[str, Path] = {}
        (folder / "lists/partial").mkdir(parents=True, exist_ok=True)
        (folder / "status").touch()
        (folder / "apt.conf").write_text(_NO_HOOKS, encoding="utf-8")

    @property
    def is_whole(self) -> bool:
        """An update that was cut short may have brought Debian without its security updates."""
        return self._updated.exists()

    def update(self) -> None:
        self._updated.unlink(missing_ok=True)
        # The apt-get of a killed build may still be at work, and a second one would not wait.
        with (self._folder / "lists/lock").open("a") as lock:
            fcntl.lockf(lock, fcntl.LOCK_EX)
        try:
            self._run("apt-get", "update", "--error-on=any")
        except RigError as error:
            # One broken source of someone else's must not stop us if Debian's own answered.
            self._update_failure = f"\n{error}"
        else:
            self._updated.touch()

    def warn_if_partial(self) -> None:
        if self._update_failure:
            _log.warning("Not every apt source answered, so a package may not be the newest.")

    def find(self, name: str, architecture: str = GUEST_ARCHITECTURE) -> Package:
        try:
            shown = self._run("apt-cache", "show", "--no-all-versions", f"{name}:{architecture}")
        except RigError:
            shown = b""
        record = email.message_from_bytes(shown)
        if record["Package"] != name:
            raise RigError(self._lack(f"{name} for {architecture}") + self._update_failure)
        return Package(
            name=name,
            architecture=architecture,
            version=record["Version"],
            sha256=record["SHA256"],
            depends=tuple(re.findall(r"(?:^|[,|])\s*([^\s,:]+)", record.get("Depends", ""))),
        )

    def download(self, package: Package, folder: Path) -> None:
        """Fetch a package, which apt checks against the signed lists."""
        wanted = f"{package.name}:{package.architecture}={package.version}"
        self._run("apt-get", "download", wanted, cwd=folder)
        [file] = folder.glob("*.deb")
        # From a mirror on a local disk, apt checks the original and not its copy.
        if not package.is_in(file):
            raise RigError(f"the download of {package.name} {package.version} is damaged")
        file.rename(folder / _DEB)

    def mirror(self) -> str:
        """The address from which the host takes Debian itself."""
        wanted = ["Origin: Debian", f"Codename: {RELEASE}", "Created-By: Packages"]
        query = ["apt-get", "indextargets", "--format", "$(REPO_URI)", *wanted]
        if not (addresses := self._run(*query).split()):
            self.update()
            addresses = self._run(*query).split()
        if not addresses:
            raise RigError(self._lack(f"mirror of {RELEASE}") + self._update_failure)
        return addresses[0].decode()

    def _lack(self, what: str) -> str:
        return (
            f"the host's apt sources have no {what}; "
            "they must include Debian 12 and its security updates"
        )

    def _run(self, tool: str, *arguments: str, cwd: Path | None = None) -> bytes:
        options = {
            "Dir::State::Lists": self._folder / "lists",
            "Dir::State::status": self._folder / "status",
            "Dir::Cache": self._folder,
            "Dir::Cache::pkgcache": "pkgcache.bin",
            "APT::Architecture": GUEST_ARCHITECTURE,
            "APT::Architectures": f"{GUEST_ARCHITECTURE},{self.host_architecture}",
            "Acquire::Languages": "none",
            **self._sources,
        }
        settings = [f"-o{name}={value}" for name, value in options.items()]
        command = [tool, "-q", "-c", str(self._folder / "apt.conf"), *settings, *arguments]
        return run(command, cwd=cwd, env={**os.environ, "LC_ALL": "C"})


class _SectionIndex(Index):
    """The lists of one section alone, from the host's mirror and under the host's trusted keys."""

    _KIND = "deb"

    def __init__(self, folder: Path, section: Section) -> None:
        super().__init__(folder)
        self._section = section
        self._list = folder / "sources.list"
        self._list.touch()
        self._sources = {
            "Dir::Etc::SourceList": self._list,
            "Dir::Etc::SourceParts": Path(os.devnull),
        }

    def update(self) -> None:
        host_lists = cache_folder() / "apt"
        with locked(host_lists):
            mirror = Index(host_lists).mirror()
        line = f"{self._KIND} {mirror} {self._section.suite} {self._section.component}\n"
        self._list.write_text(line, encoding="utf-8")
        super().update()

    def _lack(self, what: str) -> str:
        return f"the host's Debian mirror has no {what} in {self._section}"


class _SourceIndex(_SectionIndex):
    _KIND = "deb-src"

    def download_source(self, name: str, folder: Path) -> None:
        self._run("apt-get", "source", "--download-only", "--only-source", name, cwd=folder)


Chooser = Callable[[Index], list[Package]]


def fetch(group: str, choose: Chooser, section: Section | None = None) -> tuple[Package, ...]:
    """Download the packages that `choose` picks, unless the cache has them from an earlier call.

    They come all at once, because Debian withdraws a point release when the next one appears.
    """
    record = _resolutions() / str(section or "") / f"{group}.json"
    if packages := _remembered(record):
        return packages
    folder = cache_folder() / (f"apt-{section}" if section else "apt")
    with locked(folder):
        if packages := _remembered(record):
            return packages
        index = _SectionIndex(folder, section) if section else Index(folder)
        if index.is_whole:
            with suppress(RigError):  # the lists may name files that have been withdrawn
                packages = _download(index, choose)
        if not packages:
            index.update()
            packages = _download(index, choose)
            index.warn_if_partial()
        record.parent.mkdir(parents=True, exist_ok=True)
        draft = record.with_suffix(".partial")
        draft.write_text(_Resolution(packages=packages).model_dump_json(), encoding="utf-8")
        draft.replace(record)
    return packages


def fetch_named(prefix: str, names: Sequence[str]) -> tuple[Package, ...]:
    # A group is remembered by its name, which must therefore follow the list.
    group = f"{prefix}/{digest(names)[:16]}"
    return fetch(group, lambda index: [index.find(name) for name in names])


def source(name: str) -> Path:
    """The folder with the files of a source package, as first downloaded: its .dsc and archives."""

    def download(into: Path) -> None:
        folder = cache_folder() / "apt-sources"
        with locked(folder):
            index = _SourceIndex(folder, Section(RELEASE, "main"))
            index.update()
            index.download_source(name, into)

    return cached("source", [RELEASE, name], download)


def fetched() -> list[Package]:
    """What may be part of any build: not another section's, nor a group with a / in its name."""
    return [each for record in _resolutions().glob("*.json") for each in _remembered(record)]


def archive(package: Package) -> Path:
    """The .deb file of a package that has been fetched, checked again before it is unpacked."""
    file = _downloaded(package)
    if not package.is_in(file):
        discard(file.parent)
        raise RigError(
            f"the cache's copy of {package.name} {package.version} was damaged, and is now gone; "
            "run the command again to download it"
        )
    return file


def _downloaded(package: Package) -> Path:
    def missing(_folder: Path) -> None:
        raise RigError(f"{package.name} {package.version} is no longer in the cache")

    return cached("deb", [package.sha256], missing) / _DEB


def _resolutions() -> Path:
    return cache_folder() / "resolved-1"


def _remembered(record: Path) -> tuple[Package, ...]:
    try:
        packages = _Resolution.model_validate_json(record.read_bytes()).packages
        return packages if all(_downloaded(package).is_file() for package in packages) else ()
    except (OSError, ValidationError, RigError):
        return ()


def _download(index: Index, choose: Chooser) -> tuple[Package, ...]:
    packages = tuple(choose(index))
    for package in packages:
        cached("deb", [package.sha256], partial(index.download, package))
    return packages
