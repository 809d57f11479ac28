"""The user's files, each put in the guest at the path that it has on the host."""

import os
import stat
import tarfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from bulkhead.abi import abi, board
from bulkhead.errors import InputError, reading
from bulkhead.rig.hatch import Captured, Hatch, Job
from bulkhead.rules.units import show_size

_GUESTS_OWN = tuple(
    map(Path, ("/proc", "/sys", "/dev/pts", "/lib/bulkhead", "/bin/busybox", "/bin/bulkhead-proxy"))
)
_PIECE_BYTES = 1 << 20


@dataclass(frozen=True)
class Entry:
    header: tarfile.TarInfo
    content: Path | None = None


def gather(paths: Sequence[Path], folder: Path, left_out: Path | None = None) -> list[Entry]:
    """The working folder, and what the paths name. One from elsewhere also gets a link in there.

    `left_out` is a folder that is passed over where it lies within another.
    """
    if own := next((each for each in _GUESTS_OWN if folder.is_relative_to(each)), None):
        raise InputError(f"the guest has a {own} of its own, so work in another folder", folder)
    entries = {folder: Entry(_header(folder, tarfile.DIRTYPE))}
    places = {Path(os.path.normpath(folder / path)): path for path in paths}
    # A folder comes before what is named within it.
    for place, path in sorted(places.items(), key=lambda each: len(each[0].parts)):
        for own in _GUESTS_OWN:
            if place.is_relative_to(own) or own.is_relative_to(place):
                raise InputError(f"this would cover the guest's own {own}", path)
        try:
            entries |= _walk(path, place, left_out.resolve() if left_out else None)
        except OSError as error:
            cause = f"cannot read the file: {error.strerror}"
            raise InputError(cause, Path(error.filename or path)) from None
    taken = {each for place in entries for each in (place, *place.parents)}
    for place in places:
        if not place.is_relative_to(folder) and (link := folder / place.name) not in taken:
            entries.setdefault(link, Entry(_header(link, tarfile.SYMTYPE, target=str(place))))
    page_bytes, most = abi()["BH_PAGE_BYTES"], board()["BOARD_BULK_RAM_BYTES"]
    total = sum(-(-each.header.size // page_bytes) * page_bytes for each in entries.values())
    if total > most:
        raise InputError(f"the files take {total >> 20} MiB, over the limit of {show_size(most)}")
    return list(entries.values())


def _walk(top: Path, top_place: Path, left_out: Path | None) -> Iterator[tuple[Path, Entry]]:
    """A link that the user has named is followed, and one within a folder stays a link."""
    waiting = [(top, top_place, top.stat())]
    while waiting:
        path, place, status = waiting.pop()
        if stat.S_ISREG(status.st_mode):
            path.open("rb").close()
            yield place, Entry(_header(place, tarfile.REGTYPE, status), path)
        elif stat.S_ISLNK(status.st_mode):
            yield place, Entry(_header(place, tarfile.SYMTYPE, status, str(path.readlink())))
        elif not stat.S_ISDIR(status.st_mode):
            raise InputError("not a regular file, a folder or a link; pipe it in instead", path)
        elif path == top or path.resolve() != left_out:
            yield place, Entry(_header(place, tarfile.DIRTYPE, status))
            children = sorted(path.iterdir(), reverse=True)
            waiting += [(child, place / child.name, child.lstat()) for child in children]


def _header(
    place: Path, kind: bytes, status: os.stat_result | None = None, target: str = ""
) -> tarfile.TarInfo:
    header = tarfile.TarInfo(str(place.relative_to(place.anchor)))
    header.type, header.linkname, header.mode = kind, target, 0o755
    if status:
        header.mode, header.mtime = stat.S_IMODE(status.st_mode), max(0, int(status.st_mtime))
        header.size = status.st_size if kind == tarfile.REGTYPE else 0
    return header


def _archive(entries: Iterable[Entry]) -> Iterator[bytes]:
    for entry in entries:
        yield entry.header.tobuf(tarfile.GNU_FORMAT)
        if entry.content:
            yield from _pieces(entry.content, entry.header.size)
            yield bytes(-entry.header.size % tarfile.BLOCKSIZE)
    yield bytes(2 * tarfile.BLOCKSIZE)


def _pieces(path: Path, size_bytes: int) -> Iterator[bytes]:
    with reading(path), path.open("rb") as file:
        while size_bytes:
            if not (piece := file.read(min(size_bytes, _PIECE_BYTES))):
                raise InputError("the file shrank while it was being read", path)
            size_bytes -= len(piece)
            yield piece


def put(hatch: Hatch, entries: Iterable[Entry], on_turn: Callable[[], None] = lambda: None) -> None:
    streams = Captured(_archive(entries))
    if hatch.run(Job("/bin/busybox", ("tar", "x")), streams, on_turn):
        said = streams.errors.decode(errors="replace").strip()
        raise hatch.guest.failure(f"the files did not go into the guest: {said!r}")
