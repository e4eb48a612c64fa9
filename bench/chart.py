"""The ratios as an SVG bar chart by topic, on a logarithmic scale."""

import math
from html import escape
from itertools import groupby

from ratios import Result

WIDTH, ROW, PARITY_X, PER_DOUBLING = 900, 22, 500, 42
LEVEL = 1.1  # a ratio within this factor of 1 is noise


def bar(result: Result, y: int) -> str:
    ratio = result.speed()
    length = round(math.log2(ratio) * PER_DOUBLING)
    label = escape(f"{result.work} vs {result.baseline}")
    if 1 / LEVEL <= ratio <= LEVEL:
        length, value = 4, "level"
        shape = f'<circle cx="{PARITY_X}" cy="{y}" r="4" fill="#777"/>'
    else:
        value = f"{ratio:.2f}x"
        shape = (f'<path d="M{PARITY_X} {y}h{length}" stroke-width="15" '
                 f'stroke="{"#336791" if ratio > 1 else "#c0642c"}"/>')
    return (f'<text x="24" y="{y + 5}">{label}</text>{shape}'
            f'<text x="{PARITY_X + max(length, 0) + 6}" y="{y + 5}">'
            f'{value}</text>')


def draw(results: list[Result], title: str) -> str:
    rows = []
    y = ROW
    for topic, group in groupby(results, lambda result: result.topic):
        y += ROW * 3 // 2
        rows.append(f'<text x="10" y="{y + 5}" font-weight="bold">'
                    f'{escape(topic)}</text>')
        for result in group:
            y += ROW
            rows.append(bar(result, y))
    bottom = y + ROW
    grid = [
        f'<path d="M{x} {2 * ROW}V{bottom}" stroke="#ddd"/>'
        f'<text x="{x}" y="{bottom + 15}" text-anchor="middle">'
        f'{2 ** n}x</text>'
        for n, x in enumerate(range(PARITY_X, WIDTH - 40, PER_DOUBLING))]
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" '
        f'height="{bottom + ROW}" font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="10" y="{ROW}" font-size="15">{escape(title)}</text>',
        *grid, *rows, "</svg>\n"])
