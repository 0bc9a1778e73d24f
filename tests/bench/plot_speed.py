"""Draws docs/speed.svg from the tables of docs/performance.md. It needs Matplotlib."""

from pathlib import Path

import matplotlib.pyplot as plt
from matplotlib.ticker import FuncFormatter

DOCS = Path(__file__).parents[2] / "docs"


def rows_under(heading):
    """The rows of the tables in a section, each by its columns' names."""
    section = (DOCS / "performance.md").read_text().split(f"\n{heading}\n")[1].split("\n#")[0]
    for table in (block for block in section.split("\n\n") if block.startswith("|")):
        names, _, *rows = ([cell.strip() for cell in row.split("|")] for row in table.splitlines())
        yield from (dict(zip(names, row, strict=True)) for row in rows)


def draw(axes, title, heading):
    rows = list(rows_under(heading))
    for program, style in ("PRPLL", "s"), ("owld", "o"):
        timed = sorted(
            (int(row["Exponent"]), float(row[program])) for row in rows if row.get(program)
        )
        millions = [exponent / 1e6 for exponent, _ in timed]
        picoseconds = [1e6 * microseconds / exponent for exponent, microseconds in timed]
        axes.plot(millions, picoseconds, style, label=program, markersize=5)
    axes.set(title=title, xlabel="Exponent, millions", ylim=(0, 2.3))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")


plt.rcParams["svg.fonttype"] = "none"
plt.rcParams["svg.hashsalt"] = "owld"
figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.6), sharey=True, layout="constrained")
draw(left, "FP64", "## Squaring")
draw(right, "Integers", "## The integer transform")
left.set(xscale="log", ylabel="ps a bit of a squaring; lower is faster")
left.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
figure.savefig(
    DOCS / "speed.svg", metadata={"Date": None, "Creator": None, "Format": None, "Type": None}
)
