"""The sweeps as charts."""
import pathlib
import sys

from harness.report import Results, median

NAMES = {"memif": "Snowgun, DPDK, shared memory", "redis": "Redis INCR, loopback, pipelined",
         "io_uring": "Snowgun, io_uring, loopback, unbatched"}
# By sweep: the setting that varies, the two axes with their labels, and a second figure to dot in.
CHARTS = {"load": ("rate", "requests_per_s", "Requests/s, open loop", "p50_us",
                   "Round trip, µs (p50; dotted: p99)", "p99_us"),
          "batch": ("batch", "batch", "Ids asked for in each request", "ids_per_s",
                    "Ids/s from one core", None)}


def draw(results: Results, folder: pathlib.Path) -> None:
    if not any(name.startswith("sweep") for name in results):
        return
    try:
        from matplotlib.figure import Figure
    except ImportError:
        print("No charts: install python3-matplotlib", file=sys.stderr)
        return
    for sweep, (setting, x, x_label, y, y_label, second) in CHARTS.items():
        figure = Figure(figsize=(7, 4.4), layout="constrained")
        axes = figure.subplots()
        for link, label in NAMES.items():
            runs = results.get(f"sweep/{link}/{sweep}", [])
            points = [[run for run in runs if run[setting] == value]
                      for value in sorted({run[setting] for run in runs})]
            if not points:
                continue
            across = [median(point, x) for point in points]
            [line] = axes.loglog(across, [median(point, y) for point in points], "o-", label=label)
            if second:
                axes.loglog(across, [median(point, second) for point in points], ":",
                            color=line.get_color())
        axes.set(xlabel=x_label, ylabel=y_label)
        axes.grid(alpha=0.3)
        if axes.lines:
            axes.legend(loc="lower left", bbox_to_anchor=(0, 1), fontsize=9, frameon=False)
            figure.savefig(folder / f"{sweep}.png", dpi=110)
