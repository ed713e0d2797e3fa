"""Draws latency over throughput as SVG, with both axes logarithmic."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from xml.sax.saxutils import escape

WIDTH, HEIGHT, MARGIN = 720, 400, 60
COLOURS = ["#0072b2", "#d55e00", "#009e73"]

Point = tuple[float, float]


@dataclass(frozen=True)
class Axis:
    decades: range
    start: float
    end: float

    @classmethod
    def covering(cls, values: Sequence[float], start: float, end: float) -> "Axis":
        low, high = (math.floor(math.log10(bound(values))) for bound in (min, max))
        return cls(range(low, high + 2), start, end)

    def place(self, value: float) -> float:
        part = (math.log10(value) - self.decades[0]) / (len(self.decades) - 1)
        return round(self.start + part * (self.end - self.start), 1)

    def ticks(self) -> Iterator[tuple[float, str]]:
        for decade in self.decades:
            yield self.place(10.0**decade), f"{10.0**decade:,.{max(-decade, 0)}f}"


def label(x: float, y: float, text: str, anchor: str = "middle", colour: str = "black") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{colour}">{escape(text)}</text>'


def grid(across: Axis, up: Axis) -> Iterator[str]:
    for x, text in across.ticks():
        yield f'<path d="M{x} {up.start}V{up.end}" stroke="#ddd"/>'
        yield label(x, up.start + 18, text)
    for y, text in up.ticks():
        yield f'<path d="M{across.start} {y}H{across.end}" stroke="#ddd"/>'
        yield label(across.start - 6, y + 4, text, "end")


def draw(curves: Mapping[str, Sequence[Point]], across_title: str, up_title: str) -> str:
    points = [point for curve in curves.values() for point in curve]
    across = Axis.covering([x for x, _ in points], MARGIN, WIDTH - MARGIN)
    up = Axis.covering([y for _, y in points], HEIGHT - MARGIN, MARGIN)
    parts = [f'<rect width="{WIDTH}" height="{HEIGHT}" fill="white"/>', *grid(across, up)]
    parts += [
        label(WIDTH / 2, HEIGHT - 16, across_title),
        label(10, MARGIN - 20, up_title, "start"),
    ]
    for number, (name, curve) in enumerate(curves.items()):
        colour = COLOURS[number % len(COLOURS)]
        placed = [(across.place(x), up.place(y)) for x, y in curve]
        line = " ".join(f"{x},{y}" for x, y in placed)
        parts += [f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="2"/>']
        parts += [f'<circle cx="{x}" cy="{y}" r="3" fill="{colour}"/>' for x, y in placed]
        parts += [label(WIDTH - MARGIN - 140 * number, MARGIN - 20, name, "end", colour)]
    head = f'xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}"'
    return "\n".join([f'<svg {head} font-family="sans-serif" font-size="13">', *parts, "</svg>\n"])
