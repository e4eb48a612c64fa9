"""The ratios as an SVG bar chart, on a logarithmic scale."""

import math
import statistics
from html import escape

from ratios import Result

WIDTH, ROW, PARITY_X, PER_DOUBLING = 820, 24, 450, 65


def draw(results: list[Result], title: str) -> str:
    bottom = ROW * (len(results) + 2)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" '
        f'height="{bottom + ROW}" font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="10" y="{ROW}" font-weight="bold">{escape(title)}</text>']
    for doublings in range(5):
        x = PARITY_X + doublings * PER_DOUBLING
        parts.append(
            f'<path d="M{x} {ROW + 12}V{bottom}" stroke="#ccc"/>'
            f'<text x="{x}" y="{bottom + 15}" text-anchor="middle">'
            f'{2 ** doublings}x</text>')
    for n, result in enumerate(results):
        y = ROW * (n + 2)
        ratio = statistics.median(result.ratios("ulid"))
        length = round(math.log2(ratio) * PER_DOUBLING)
        label = escape(f"{result.work} vs {result.baseline}")
        parts.append(
            f'<text x="10" y="{y + 5}">{label}</text>'
            f'<path d="M{PARITY_X} {y}h{length}" stroke-width="16" '
            f'stroke="{"#336791" if ratio >= 1 else "#c0642c"}"/>'
            f'<text x="{PARITY_X + max(length, 0) + 6}" y="{y + 5}">'
            f'{ratio:.2f}</text>')
    return "\n".join([*parts, "</svg>\n"])
