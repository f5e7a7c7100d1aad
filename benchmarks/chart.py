"""Draws seconds and memory side by side, as SVG."""

from benchmarks.measure import Run

_ROW, _LABELS, _BARS = 30, 170, 230


def chart(runs: dict[str, Run], ours: str) -> str:
    panels = (
        ("Seconds", _LABELS, [run.seconds for run in runs.values()]),
        ("Peak memory, GiB", _LABELS + _BARS + 70, [run.mebibytes / 1024 for run in runs.values()]),
    )
    shapes = [f'<text x="12" y="{56 + row * _ROW}">{name}</text>' for row, name in enumerate(runs)]
    for title, left, values in panels:
        shapes.append(f'<text x="{left}" y="24" font-weight="bold">{title}</text>')
        for row, (name, value) in enumerate(zip(runs, values, strict=True)):
            width, top = round(value / max(values) * _BARS), 41 + row * _ROW
            colour = "#0969da" if name == ours else "#afb8c1"
            shapes.append(f'<rect x="{left}" y="{top}" width="{width}" height="20" fill="{colour}"/>')
            shapes.append(f'<text x="{left + width + 6}" y="{top + 15}">{value:.1f}</text>')
    size = f'width="{_LABELS + 2 * _BARS + 130}" height="{48 + len(runs) * _ROW}"'
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="14" fill="#1f2328">'
    return "\n".join([svg, f'<rect {size} fill="#fff"/>', *shapes, "</svg>\n"])
