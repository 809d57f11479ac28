"""Puts an image on one leased board, and the previous image back if the new one fails."""

import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from bulkhead.errors import RigError
from bulkhead.farm.image import Image
from bulkhead.farm.job import Job, LeaseProof
from bulkhead.farm.lease import Lease, LeaseLostError
from bulkhead.farm.model import Board, Host, Worker
from bulkhead.farm.playbook import Step, play
from bulkhead.farm.power import switch_for
from bulkhead.results.farm_history import Action, Event, Outcome
from bulkhead.rig.console import DeadLineError

# After a failure in one of these, the board may hold something that does not boot.
_SPOILING = ("place", "load", "verify", "linux")


class StageError(RigError):
    def __init__(self, stage: str, cause: str, fell_back_to: str | None = None) -> None:
        self.stage, self.cause, self.fell_back_to = stage, cause, fell_back_to
        super().__init__(f"failed at the stage '{stage}': {cause}")

    @classmethod
    def of(cls, step: Step, host: Host) -> Self:
        """For a task that failed on this host."""
        lost = f"{host.name} is unreachable: " if step.result.get("unreachable") else ""
        return cls(step.stage, lost + step.cause)


@contextmanager
def stage(name: str) -> Iterator[None]:
    """Blames this stage for a rig fault that has no better name."""
    try:
        yield
    except (StageError, LeaseLostError):
        raise
    except DeadLineError as error:
        raise StageError("console", str(error)) from None
    except RigError as error:
        raise StageError(name, str(error)) from None


@dataclass(frozen=True)
class Attempt:
    """A check or a flash that has begun, and that ends as an event of the history."""

    target: Board | Worker
    action: Action
    began: datetime = field(default_factory=lambda: datetime.now(UTC))
    began_s: float = field(default_factory=time.monotonic)

    def ended(self, outcome: Outcome, **details: object) -> Event:
        return Event.model_validate(
            {
                "time": self.began,
                "target": self.target.name,
                "action": self.action,
                "method": self.target.boot.method if isinstance(self.target, Board) else "worker",
                "outcome": outcome,
                "duration_s": round(time.monotonic() - self.began_s, 2),
                **details,
            }
        )

    def failed(self, error: StageError, out_of_use: bool = False) -> Event:
        return self.ended(
            "failed",
            stage=error.stage,
            cause=error.cause,
            build=error.fell_back_to,
            fell_back=bool(error.fell_back_to),
            out_of_use=out_of_use,
        )


class Flasher:
    def __init__(self, inventory: Path, lease: Lease) -> None:
        self._inventory, self._lease, self._board = inventory, lease, lease.board
        self._identified = False

    def flash(self, image: Image) -> None:
        """Leaves the board waiting for go."""
        with self._falling_back(image):
            self._play(image, may_keep=False)
        self._lease.keep(image.manifest, proven=False)

    def install(self, image: Image, trial: Callable[[], None], may_keep: bool) -> bool:
        """An image that passes its trial is the one to fall back to. False if nothing changed."""
        with self._falling_back(image):
            if not self._play(image, may_keep and image.manifest == self._lease.standing.image):
                return False
            with stage("linux"):
                trial()
        self._lease.keep(image.manifest, proven=True)
        return True

    @contextmanager
    def _falling_back(self, image: Image) -> Iterator[None]:
        try:
            yield
        except StageError as error:
            self._lease.check()
            raise self._fall_back(error, image) from None

    def _play(self, image: Image, may_keep: bool) -> bool:
        board, lease = self._board, self._lease
        with tempfile.TemporaryDirectory(prefix="bulkhead-image-") as source:
            image.write(Path(source))
            job = Job(
                board=board,
                lease=LeaseProof(folder=board.folder, token=lease.token),
                power=switch_for(board.power),
                image=image.manifest,
                source=Path(source),
                identified=self._identified,
                may_keep=may_keep,
            )
            variables = {"job": job.model_dump(mode="json")}
            with stage("ansible"):
                outcomes = play("flash", self._inventory, [board.name], variables, lease.check)
        if failure := outcomes[board.name].failure:
            raise StageError.of(failure, board.lab_host)
        self._identified = True
        # Files that were only sent again, to mend the lab host's store, leave the board as it was.
        return any(step.stage == "verify" for step in outcomes[board.name].steps)

    def _fall_back(self, error: StageError, image: Image) -> StageError:
        previous = self._lease.standing.image
        if error.stage not in _SPOILING or previous is None or previous == image.manifest:
            return error
        try:
            with stage("send"):
                self._play(Image.fetch(self._board, previous), may_keep=False)
        except StageError as second:
            return StageError(error.stage, f"{error.cause}. The previous image also {second}")
        cause = f"{error.cause}. It fell back to build {previous.build[:16]}"
        return StageError(error.stage, cause, previous.build)
