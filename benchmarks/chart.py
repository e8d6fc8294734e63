"""The figures as bars, each workload on a scale of its own."""

from benchmarks.report import medians_of, number
from benchmarks.workloads import WORKLOADS, Found

_COLOURS = {"Ours": "#1f7a8c", "DBOS": "#aab2bd", "n8n": "#aab2bd"}
_WIDTH, _BAR, _LINE = 720, 540, 18


def draw(found: Found) -> str:
    parts, y = [], 0
    for name, sides in found.items():
        workload, medians = WORKLOADS[name], medians_of(sides)
        better = "more" if workload.is_rate else "less"
        y += _LINE + 10
        parts.append(f'<text x="12" y="{y}" font-weight="bold">{name}. {workload.title} ({better} is better)</text>')
        for side, figure in medians.items():
            y, length = y + _LINE, _BAR * figure / (max(medians.values()) or 1)
            parts += [
                f'<text x="12" y="{y}">{side}</text>',
                f'<rect x="60" y="{y - 11}" width="{length:.0f}" height="13" fill="{_COLOURS[side]}"/>',
                f'<text x="{66 + length:.0f}" y="{y}">{number(figure)} {workload.unit}</text>',
            ]
    size = f'width="{_WIDTH}" height="{y + _LINE}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    return "\n".join([head, f'<rect {size} fill="white"/>', *parts, "</svg>\n"])
