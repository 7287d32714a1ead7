"""The sweeps as charts."""
import pathlib
import sys

from harness.report import Results, median

NAMES = {"memif": "Snowgun, DPDK, shared memory", "io_uring": "Snowgun, io_uring, loopback",
         "redis": "Redis INCR, loopback, pipelined"}
# By sweep: the setting that varies, and the two axes with their labels.
CHARTS = {"load": ("rate", "requests_per_s", "Requests/s, open loop", "p50_us",
                   "Round trip, p50, µs"),
          "batch": ("batch", "batch", "Ids asked for in each request", "ids_per_s",
                    "Ids/s from one core")}


def draw(results: Results, folder: pathlib.Path) -> None:
    if not any(name.startswith("sweep") for name in results):
        return
    try:
        from matplotlib.figure import Figure
    except ImportError:
        print("No charts: install python3-matplotlib", file=sys.stderr)
        return
    for sweep, (setting, x, x_label, y, y_label) in CHARTS.items():
        figure = Figure(figsize=(7, 4.4), layout="constrained")
        axes = figure.subplots()
        for link, label in NAMES.items():
            runs = results.get(f"sweep/{link}/{sweep}", [])
            points = [[run for run in runs if run[setting] == value]
                      for value in sorted({run[setting] for run in runs})]
            if not points:
                continue
            across = [median(point, x) for point in points]
            axes.loglog(across, [median(point, y) for point in points], "o-", label=label)
        axes.set(xlabel=x_label, ylabel=y_label)
        axes.grid(alpha=0.3)
        if axes.lines:
            axes.legend(loc="lower left", bbox_to_anchor=(0, 1), fontsize=9, frameon=False)
            figure.savefig(folder / f"{sweep}.png", dpi=110)
