"""Packs runs with all that they booted into one archive, which replays with no cache or network."""

import hashlib
import io
import json
import tarfile
from collections import Counter
from collections.abc import Iterator, Sequence
from importlib.resources import files
from pathlib import Path

from jinja2 import StrictUndefined, Template

from bulkhead.errors import InputError
from bulkhead.reproduce.replay import BUNDLED_LINUX, booted_system, recorded_inputs
from bulkhead.results.run import Run

FORMAT_VERSION = 1
SUFFIX = ".tar.gz"


class _Archive:
    """Names no user of this machine, and holds the same content only once."""

    def __init__(self, tar: tarfile.TarFile, top: str, time_s: float) -> None:
        self._tar, self._top, self._time_s = tar, top, int(time_s)
        self._first_by_hash: dict[str, str] = {}
        self.hashes: dict[str, str] = {}

    def add(self, name: str, content: Path | bytes, may_link: bool = False) -> None:
        with content.open("rb") if isinstance(content, Path) else io.BytesIO(content) as file:
            digest = self.hashes[name] = hashlib.file_digest(file, "sha256").hexdigest()
            member = tarfile.TarInfo(f"{self._top}/{name}")
            member.mtime = self._time_s
            if may_link and digest in self._first_by_hash:
                member.type, member.linkname = tarfile.LNKTYPE, self._first_by_hash[digest]
            else:
                member.size = file.seek(0, io.SEEK_END)
            if may_link:
                self._first_by_hash.setdefault(digest, member.name)
            file.seek(0)
            self._tar.addfile(member, file)


def bundle(runs: Sequence[Run], output: Path, linux: Path | None = None) -> None:
    """The archive appears whole or not at all. `linux` is for runs whose own has gone."""
    top = output.name.removesuffix(SUFFIX)
    if top == output.name or top in ("", ".", ".."):
        raise InputError(f"a bundle's name is like artifact{SUFFIX}", output)
    if output.exists():
        raise InputError("the file exists already", output)
    for name, count in Counter(run.folder.name for run in runs).items():
        if count > 1:
            raise InputError(f"{count} of the runs are called {name}; rename all but one")
    for run in runs:
        run.refuse_if_optee("it cannot be bundled: it does not replay, and holds your images")
        if run.record.station and run.record.station.own_keys:
            cause = "its firmware holds your drone's private key; fly it without --station-keys"
            raise InputError(f"this run cannot be bundled, as {cause}", run.folder)
    for run in filter(_replays, runs):
        recorded_inputs(run)
    images = [
        None if run.record.kind == "import" else booted_system(run, linux).linux for run in runs
    ]
    members = [
        member for run, image in zip(runs, images, strict=True) for member in _files(run, image)
    ]

    partial = output.with_name(f".{output.name}.partial")
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        partial.touch()
    except OSError as error:
        raise InputError(f"cannot write here: {error.strerror}", output) from None
    try:
        with tarfile.open(partial, "w:gz", compresslevel=6) as tar:
            archive = _Archive(tar, top, max(run.record.started for run in runs).timestamp())
            for name, path in members:
                archive.add(name, path, may_link=Path(name).parent.name == "boot")
            archive.add("bundle.json", _index(runs))
            archive.add("README.txt", _read_me(runs))
            archive.add("SHA256SUMS", _checksums(archive.hashes))
        partial.rename(output)
    finally:
        partial.unlink(missing_ok=True)


def _files(run: Run, linux: Path | None) -> Iterator[tuple[str, Path]]:
    own = {str(BUNDLED_LINUX): linux} if linux else {}
    for path in sorted(run.folder.rglob("*")):
        if path.is_symlink():
            # It could bring in anything of this machine's, a private key included.
            raise InputError("a run that is bundled cannot hold a symbolic link", path)
        if path.is_file() and path.suffix != ".partial":
            own[str(path.relative_to(run.folder))] = path
    for name, path in own.items():
        yield f"runs/{run.folder.name}/{name}", path


def _index(runs: Sequence[Run]) -> bytes:
    shown = {"complete", "verdict", "digest", "commit", "versions"}
    listed = [
        {"run": f"runs/{run.folder.name}", "replays": _replays(run)}
        | run.record.model_dump(mode="json", include=shown)
        for run in runs
    ]
    return json.dumps({"format_version": FORMAT_VERSION, "runs": listed}, indent=1).encode() + b"\n"


def _replays(run: Run) -> bool:
    return run.record.kind != "exec" and run.record.is_exact and run.record.end_s > 0


def _read_me(runs: Sequence[Run]) -> bytes:
    text = (files(__package__) / "bundle_readme.txt").read_text(encoding="utf-8")
    versions = sorted({pair for run in runs for pair in run.record.versions.items()})
    template = Template(text, undefined=StrictUndefined, keep_trailing_newline=True)
    return str(template.render(runs=runs, replays=_replays, versions=versions)).encode()


def _checksums(hashes: dict[str, str]) -> bytes:
    """As sha256sum writes them, which marks a line whose name it had to escape."""
    lines = []
    for name, digest in hashes.items():
        escaped = name.replace("\\", "\\\\").replace("\n", "\\n").replace("\r", "\\r")
        lines.append("\\" * (escaped != name) + f"{digest}  {escaped}\n")
    return "".join(lines).encode(errors="surrogateescape")
