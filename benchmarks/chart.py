"""Draws every row that has a peer, from the latest run of each, into `speed.png` in the work folder."""

import json

from matplotlib import pyplot


def chart(bench):
    rows = map(json.loads, (bench.work / "rows.jsonl").read_text().splitlines())
    ratios = {
        f"{row['what'].split(':')[0].replace('`', '')}  ·  {row['peer']}": row["ratio"] for row in rows if row["ratio"]
    }
    figure, axes = pyplot.subplots(figsize=(9, 1 + 0.21 * len(ratios)), layout="constrained")
    colours = ["#3b82c4" if ratio >= 1 else "#e0702a" for ratio in ratios.values()]
    bars = axes.barh(list(ratios), [ratio - 1 for ratio in ratios.values()], left=1, color=colours)
    axes.bar_label(bars, [f"{ratio:.1f}x" for ratio in ratios.values()], padding=3, fontsize=8)
    axes.set(xscale="log", xlabel="Times as fast as the peer", ylim=(len(ratios) - 0.3, -0.7))
    axes.set_xlim(min(0.8, min(ratios.values()) / 1.6), max(ratios.values()) * 1.6)
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.tick_params(axis="y", labelsize=8, length=0)
    axes.spines[["top", "right", "left"]].set_visible(False)
    figure.savefig(bench.work / "speed.png", dpi=110)
