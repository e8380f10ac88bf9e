"""Trees as SVG."""

import re
from base64 import b64encode
from collections.abc import Sequence
from html import escape
from unicodedata import east_asian_width

_LETTER, _GAP, _ROW = 7.3, 12, 38  # pixels, for a 12-pixel monospace font
_FOR, _AGAINST = "#2b8fd6", "#e8710a"


def tree_svg(
    labels: Sequence[str], parents: Sequence[int], weights: Sequence[float] | None = None
) -> str:
    """Draw the nodes, given in preorder with each one's parent (-1 for the root).

    Text and lines take the colour of the page's text, so they suit light and dark themes.
    A node is shaded by its weight: blue if positive, orange with a dashed border if negative.
    """
    labels = ["".join(c if c.isprintable() else " " for c in label) for label in labels]
    widths = [_LETTER * sum(1 + (east_asian_width(c) in "WF") for c in text) for text in labels]
    xs, ys, width = _layout(widths, parents)
    edges = "".join(
        f"M{xs[parent]:.0f} {ys[parent] + 10}L{xs[node]:.0f} {ys[node] - 10}"
        for node, parent in enumerate(parents)
        if parent >= 0
    )
    parts = [f'<path d="{edges}" fill="none" stroke="currentColor" stroke-opacity="0.55"/>']
    largest = 0 if weights is None else max(map(abs, weights))
    for node, label in enumerate(labels):
        if weights is not None and (weight := weights[node]):
            colour, dashes = (_FOR, "none") if weight > 0 else (_AGAINST, "3 2")
            share = abs(weight) / largest
            parts.append(
                f'<rect x="{xs[node] - widths[node] / 2 - 4:.0f}" y="{ys[node] - 9}" rx="4" '
                f'width="{widths[node] + 8:.0f}" height="18" fill="{colour}" stroke="{colour}" '
                f'fill-opacity="{0.6 * share:.2f}" stroke-opacity="{share**0.5:.2f}" '
                f'stroke-dasharray="{dashes}"><title>{weight:+.3g}</title></rect>'
            )
        parts.append(f'<text x="{xs[node]:.0f}" y="{ys[node] + 4}">{escape(label)}</text>')
    # A wide tree scrolls, as shrinking it to the page would make it unreadable.
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{width:.0f}" '
        f'height="{max(ys) + 12}" style="max-width:none" font-family="monospace" font-size="12" '
        f'text-anchor="middle" fill="currentColor">{"".join(parts)}</svg>'
    )


def as_images(html: str) -> str:
    """Turn each drawn tree into an image, black on white, for a notebook that is to be stored.

    Jupyter strips inline SVG from a notebook that its reader has not run.
    """

    def image(svg: re.Match) -> str:
        on_white = svg[0].replace("max-width:none", "background:white", 1)
        content = b64encode(on_white.encode()).decode()
        return f'<img alt="tree" src="data:image/svg+xml;base64,{content}"/>'

    return re.sub(r'<svg [^<>]*role="img".*?</svg>', image, html)


def _layout(widths: list[float], parents: Sequence[int]) -> tuple[list[float], list[int], float]:
    """Centre each node in a strip wide enough for its label and for its children's strips."""
    count = len(widths)
    strips, below = [0.0] * count, [0.0] * count
    for node in reversed(range(count)):
        strips[node] = max(widths[node] + _GAP, below[node])
        if parents[node] >= 0:
            below[parents[node]] += strips[node]
    xs, ys, free = [0.0] * count, [12] * count, [0.0] * count
    for node, parent in enumerate(parents):
        left = 0.0
        if parent >= 0:
            left, ys[node] = free[parent], ys[parent] + _ROW
            free[parent] += strips[node]
        xs[node] = left + strips[node] / 2
        free[node] = xs[node] - below[node] / 2
    return xs, ys, strips[0]
