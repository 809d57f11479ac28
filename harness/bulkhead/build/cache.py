"""Folders that are made once and then found again by the content of their inputs."""

import hashlib
import os
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from bulkhead.errors import RigError, reading
from bulkhead.paths import cache_folder

_FORMAT = "1"
_ATTEMPTS = 3
_SPARE_BYTES = 1 << 20

Input = bytes | str | Path


def cached(kind: str, inputs: Iterable[Input], make: Callable[[Path], None]) -> Path:
    """The folder that `make` fills for these inputs. Callers only read it.

    A file counts by its content, and a folder by its relative names and contents. `make` works
    in a temporary folder, so it must not record that folder's path in what it makes.
    """
    inputs = [_FORMAT, *inputs]
    key = digest(inputs)
    for _ in range(_ATTEMPTS):
        entry = cache_folder() / kind / key[:32]
        if entry.is_dir():
            return entry
        with locked(entry), _draft_of(entry) as draft:
            if entry.is_dir():
                return entry
            make(draft)
            _check_room(draft)  # Not every tool notices that a write has failed.
            # What was built from a file that was saved meanwhile does not belong under this key.
            before, key = key, digest(inputs)
            if key == before:
                return draft.rename(entry)
    raise RigError(f"the sources of a {kind} changed each time that it was built")


def discard(entry: Path) -> None:
    """Take an entry out of the cache, in one step."""
    with locked(entry), _draft_of(entry) as draft, suppress(FileNotFoundError):
        entry.rename(draft)


@contextmanager
def _draft_of(entry: Path) -> Iterator[Path]:
    """An empty folder beside the entry, for the holder of its lock."""
    for abandoned in entry.parent.glob(f".{entry.name}.*.partial"):
        shutil.rmtree(abandoned, ignore_errors=True)
    # A fresh name, as the compiler of a killed build may still write to the last one.
    draft = entry.with_name(f".{entry.name}.{uuid.uuid4().hex}.partial")
    try:
        draft.mkdir()
        yield draft
    except (OSError, RigError):
        _check_room(entry.parent)  # the true cause, whatever the tool made of it
        raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _check_room(folder: Path) -> None:
    if shutil.disk_usage(folder).free < _SPARE_BYTES:
        raise RigError(
            f"the disk of the cache at {cache_folder()} is full; "
            "make room, or set BULKHEAD_CACHE to another folder"
        )


@contextmanager
def locked(entry: Path) -> Iterator[None]:
    """Keep other threads and processes from making the same entry of the cache."""
    lock = FileLock(entry.with_name(f".{entry.name}.lock"))
    try:
        entry.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except OSError as error:
        raise RigError(
            f"cannot write to the cache at {entry.parent}: {error.strerror}; "
            "set BULKHEAD_CACHE to another folder"
        ) from None
    try:
        yield
    finally:
        lock.release()


def digest(inputs: Iterable[Input]) -> str:
    """A SHA-256 that tells any two sequences of inputs apart, wherever their files lie."""
    total = hashlib.sha256()
    for item in inputs:
        if isinstance(item, Path):
            total.update(_path_digest(item).encode())
        else:
            tag, content = (b"s", os.fsencode(item)) if isinstance(item, str) else (b"b", item)
            total.update(tag + hashlib.sha256(content).digest())
    return total.hexdigest()


def _path_digest(path: Path) -> str:
    with reading(path):
        if path.is_dir():
            # pip and Python leave byte code beside sources, and nothing is built from it.
            children = sorted(each for each in path.iterdir() if each.name != "__pycache__")
            return "d" + digest(part for child in children for part in (child.name, child))
        if path.is_symlink() and not path.exists():
            return "l" + digest([str(path.readlink())])
        with path.open("rb") as file:
            return "f" + hashlib.file_digest(file, "sha256").hexdigest()


def cached_text(kind: str, name: str, text: str) -> Path:
    """A file of this name that holds the text."""

    def make(folder: Path) -> None:
        (folder / name).write_text(text, encoding="utf-8")

    return cached(kind, [name, text], make) / name
