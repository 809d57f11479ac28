"""The two ways in which a command fails, and their exit statuses."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class BulkheadError(Exception):
    """A failure that is shown to the user as a message, without a traceback."""

    exit_status: int

    @property
    def is_interruption(self) -> bool:
        """Ctrl-C caused it, so a command that goes on after failures must stop."""
        return isinstance(self.__context__, KeyboardInterrupt)


class InputError(BulkheadError):
    """The user's file or argument is wrong."""

    exit_status = 2

    def __init__(self, cause: str, path: Path | None = None, line: int | None = None) -> None:
        self.cause, self.path, self.line = cause, path, line
        place = "" if path is None else f"{path}: " if line is None else f"{path}:{line}: "
        super().__init__(place + cause)


class RigError(BulkheadError):
    """A tool, the emulator or the guest failed, so there is no verdict."""

    exit_status = 3


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """A failure of the system within it is one to read this file of the user's."""
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot read the file: {error.strerror}", path) from None


def wrong_version(found: object, known: int, path: Path) -> InputError:
    """For a stored file whose format this release does not read."""
    if isinstance(found, int) and found > known:
        cause = (
            f"a newer Bulkhead wrote this, in format version {found}; this release reads {known}"
        )
        return InputError(f"{cause}. Upgrade Bulkhead to open it", path)
    return InputError(f"format version {found!r}; this release reads {known}", path)
