"""What all figures share: type, colours, panels, the mark of an attack, and the way to SVG."""

import io
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, NullLocator

from bulkhead.results.report.subject import LINUX, Subject
from bulkhead.textfile import printable

# Okabe and Ito's palette. Blue and vermilion stand for the systems, the rest for partitions.
BLUE, VERMILION, GREEN, ORANGE = "#0072b2", "#d55e00", "#009e73", "#e69f00"
PURPLE, SKY, INK, GREY, PALE = "#cc79a7", "#56b4e9", "#1c1f23", "#6b7280", "#e5e7eb"
OPTEE = "#6b3fa0"
_OTHER_PARTITIONS = (SKY, GREY, "#8c6d31")
SERIES_COLOURS = (INK, SKY, PURPLE, GREEN, ORANGE, GREY, "#8c6d31")

WIDTH_IN = 10.0
_LONGEST_LABEL = 48
_ATTACK, _ENDED = "attack", "after the run's end"
_ATTACK_LINE: dict[str, Any] = {"color": INK, "linewidth": 0.9, "linestyle": (0, (4, 2))}

_SETTINGS = {
    "text.parse_math": False,  # names come from users
    "svg.fonttype": "none",
    "svg.hashsalt": "bulkhead",  # or identifiers are random
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "font.size": 9,
    "text.color": INK,
    "axes.titlesize": 9.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.labelcolor": INK,
    "axes.edgecolor": GREY,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "grid.color": PALE,
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.3,
    "legend.frameon": False,
    "legend.columnspacing": 1.6,
    "legend.handlelength": 1.8,
    "figure.constrained_layout.use": True,
    "figure.constrained_layout.wspace": 0.04,
}


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    figure: Figure
    subjects: Sequence[Subject]
    table: Sequence[Sequence[str]] = ()  # its numbers, under a row of headings


@contextmanager
def house_style() -> Iterator[None]:
    """Figures are both built and saved within this, whatever the user's matplotlibrc says."""
    with matplotlib.style.context(["default", _SETTINGS]), warnings.catch_warnings():
        # In SVG the viewer draws the text, with its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def to_svg(figure: Figure, name: str) -> str:
    """An element for the page. `name` keeps its identifiers apart from other figures'."""
    text = io.StringIO()
    with matplotlib.rc_context({"svg.hashsalt": name}):
        blank = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(text, format="svg", metadata=blank)
    svg = text.getvalue()
    svg = re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :])
    svg = re.sub(r' (?:d|x|y)="[^"<>]*"(?=[^<>]*>)', _shortened, svg)
    return re.sub(r"\s*\n\s*", " ", svg)


def _shortened(attribute: re.Match[str]) -> str:
    """To a hundredth of a point, which takes a third off a page's size."""
    return re.sub(r"(\.\d\d)\d+", r"\1", attribute[0])


def label(text: str, longest: int = _LONGEST_LABEL) -> str:
    """A user's text, made fit for a figure."""
    text = printable(text)
    return text if len(text) <= longest else text[: longest - 1] + "…"


def tint(colour: str, strength: float = 0.4) -> str:
    red, green, blue = (1 - strength * (1 - part) for part in to_rgb(colour))
    return to_hex((red, green, blue))


def system_colour(subject: Subject) -> str:
    if subject.is_optee:
        return OPTEE
    return VERMILION if subject.unprotected else BLUE


def partition_colours(subjects: Sequence[Subject]) -> dict[str, str]:
    colours = {LINUX: ORANGE, "mission": PURPLE}
    for subject in subjects:
        if subject.record.critical_partition:
            colours.setdefault(subject.record.critical_partition, GREEN)
    names = dict.fromkeys(each.name for one in subjects for each in one.rules.partitions)
    for index, name in enumerate([name for name in names if name not in colours]):
        colours[name] = _OTHER_PARTITIONS[index % len(_OTHER_PARTITIONS)]
    return colours


def size_text(size_bytes: float) -> str:
    for unit, scale in (("MiB", 1 << 20), ("KiB", 1 << 10)):
        if size_bytes >= scale:
            return f"{size_bytes / scale:.4g} {unit}"
    return f"{size_bytes:.4g} B"


def duration_text(duration_s: float) -> str:
    for unit, scale in (("s", 1.0), ("ms", 1e-3)):
        if duration_s >= scale * 0.9995:
            return f"{duration_s / scale:.3g} {unit}"
    return f"{duration_s * 1e6:.3g} µs"


def log_ticks(axis: Axis, text: Callable[[float], str]) -> None:
    axis.set_major_formatter(FuncFormatter(lambda value, _: text(value)))
    axis.set_minor_locator(NullLocator())


def run_title(subject: Subject) -> str:
    return f"{subject.name} (run {subject.number}{', no attack' * subject.record.baseline})"


def _legend_order(key: tuple[str, Artist]) -> tuple[bool, bool]:
    """Areas, then lines and marks, then what all time axes have."""
    text, handle = key
    return text in (_ATTACK, _ENDED), not isinstance(handle, Patch)


class Sheet:
    """A figure in the making, with one legend for all of its panels."""

    def __init__(self, height_in: float) -> None:
        self.figure = Figure(figsize=(WIDTH_IN, height_in))
        self._keys: dict[str, Artist] = {}

    def panels(
        self, subjects: Sequence[Subject], x: str, y: str = "", *, share_y: bool = True
    ) -> list[tuple[Subject, Axes]]:
        """One for each run, side by side on shared axes."""
        row = self.figure.subplots(1, len(subjects), sharex=True, sharey=share_y, squeeze=False)[0]
        row[0].set_ylabel(y)
        for subject, axes in zip(subjects, row, strict=True):
            axes.set_title(run_title(subject), color=system_colour(subject))
            axes.set_xlabel(x)
        return list(zip(subjects, row, strict=True))

    def timed_panels(self, subjects: Sequence[Subject], y: str) -> list[tuple[Subject, Axes]]:
        """Panels over the whole of the runs, with the attacks marked."""
        panels = self.panels(subjects, "Guest time (s)", y)
        for subject, axes in panels:
            axes.set_xlim(0, max(each.end_s for each in subjects) or 1)
            axes.grid(axis="y")
            self.mark_attacks(axes, subject.onsets_s)
            if subject.end_s < 0.97 * axes.get_xlim()[1]:
                axes.axvspan(subject.end_s, axes.get_xlim()[1], color=tint(PALE), zorder=0)
                self.key_area(_ENDED, tint(PALE))
        return panels

    def mark_attacks(self, axes: Axes, moments: Sequence[float]) -> None:
        for moment in moments:
            axes.axvline(moment, zorder=4, **_ATTACK_LINE)
            self.key_line(_ATTACK, **_ATTACK_LINE)

    def key_line(self, text: str, **look: Any) -> None:
        self._keys.setdefault(text, Line2D([], [], **look))

    def key_area(self, text: str, colour: str, **look: Any) -> None:
        self._keys.setdefault(text, Patch(facecolor=colour, **look))

    def points(self, axes: Axes, x: Any, y: Any, text: str, **look: Any) -> None:
        if len(x):
            axes.plot(x, y, linestyle="none", **look)
            self.key_line(text, linestyle="none", **look)

    def finish(self) -> Figure:
        """Adds the legend underneath, and the height that it takes."""
        if self._keys:
            keys = sorted(self._keys.items(), key=_legend_order)
            texts = [label(text, 72) for text, _ in keys]
            widths = sorted((len(text) + 8 for text in texts), reverse=True)
            columns = max(n for n in range(1, len(texts) + 1) if sum(widths[:n]) <= 150)
            rows = -(-len(texts) // columns)
            self.figure.set_figheight(self.figure.get_figheight() + 0.2 * rows + 0.1)
            handles, columns = [handle for _, handle in keys], -(-len(texts) // rows)
            self.figure.legend(handles, texts, loc="outside lower center", ncols=columns)
        return self.figure


def say_empty(axes: Axes, text: str = "Nothing was recorded") -> None:
    axes.text(0.5, 0.5, text, transform=axes.transAxes, ha="center", va="center", color=GREY)
