"""What the dissertation says of each figure and table. datasets/papers/README.md has the keys."""

import tomllib
from functools import cache
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from bulkhead.results.published import PAPERS, Result, published

Move = Literal["yes", "no", "forwarded"]


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Exhibit(_Strict):
    id: str
    label: str
    page: int | None = None
    title: str
    values: Literal["printed", "plotted"]
    comparable: Literal["outcome", "shape", "roughly"]
    claim: str
    cites: tuple[dict[str, str], ...] = ()
    differences: tuple[str, ...] = Field(min_length=1)

    @property
    def stated(self) -> list[Result]:
        """The numbers that the text around it gives."""
        return [
            row
            for cite in self.cites
            for row in published(cite["system"]).select(
                **{column: text for column, text in cite.items() if column != "system"}
            )
        ]


class Evaluation(_Strict):
    version: Literal[1]
    exhibits: tuple[Exhibit, ...] = Field(alias="exhibit")
    registers: dict[str, tuple[Move, Move, Move, Move]]


@cache
def evaluation() -> Evaluation:
    text = (PAPERS / "exhibits.toml").read_text(encoding="utf-8")
    return Evaluation.model_validate(tomllib.loads(text))
