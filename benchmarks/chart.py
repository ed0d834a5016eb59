"""Draws every ratio to a peer, from the latest run of each, into `speed.png` in the work folder."""

import json

from matplotlib import pyplot

from benchmarks.measure import INTERFACES

_STYLES = dict(zip(INTERFACES, [("o", "#3b82c4"), ("s", "#2f9e6e"), ("^", "#e0702a")], strict=True))


def chart(bench):
    panels = {"Training, and FAISS": {}}
    for row in map(json.loads, (bench.work / "rows.jsonl").read_text().splitlines()):
        what = row["what"].split(":")[0].replace("`", "")
        if row["interface"]:
            panels.setdefault(row["against"], {}).setdefault(what, {})[row["interface"]] = row["ratio"]
        else:
            interface = "Python" if "FAISS" in row["against"] else "Command line"
            panels["Training, and FAISS"][f"{what}  ·  {row['against']}"] = {interface: row["ratio"]}
    heights = [len(lines) + 2 for lines in panels.values()]
    figure, all_axes = pyplot.subplots(
        len(panels),
        figsize=(9, 1 + 0.19 * sum(heights)),
        sharex=True,
        height_ratios=heights,
        layout="constrained",
        squeeze=False,
    )
    for axes, (title, lines) in zip(all_axes[:, 0], panels.items(), strict=True):
        for interface, (marker, colour) in _STYLES.items():
            ratios = [line.get(interface, float("nan")) for line in lines.values()]
            axes.plot(ratios, list(lines), marker, color=colour, markersize=5, label=interface)
        axes.axvline(1, color="black", linewidth=0.8)
        axes.set(xscale="log", title=title, ylim=(len(lines) - 0.3, -0.7))
        axes.set_xticks([0.5, 1, 2, 5, 10, 20, 50], ["0.5x", "1x", "2x", "5x", "10x", "20x", "50x"])
        axes.tick_params(labelsize=8, length=0, labelbottom=True, which="both")
        axes.grid(color="#e4e4e4")
        axes.spines[:].set_visible(False)
    axes.set_xlabel("Times as fast as the peer. Left of the black line, Wordkin is slower.")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(bench.work / "speed.png", dpi=110)
