"""The sentences that tell a user how a flight differs from what they wrote."""

from collections import defaultdict
from collections.abc import Iterator

from bulkhead.flight.mission import Source

_MOST_LINES = 10


class Notes:
    """Each sentence is said once, with all the lines that it is about in place of `{lines}`."""

    def __init__(self) -> None:
        self._lines: dict[str, set[int]] = defaultdict(set)

    def add(self, sentence: str, *sources: Source) -> None:
        self._lines[sentence].update(source.line for source in sources)

    def __iter__(self) -> Iterator[str]:
        for sentence, lines in self._lines.items():
            named = ", ".join(map(str, sorted(lines)[:_MOST_LINES]))
            if len(lines) > _MOST_LINES:
                named += f" and {len(lines) - _MOST_LINES} more"
            yield sentence.replace("{lines}", f"line{'s' * (len(lines) > 1)} {named}")
