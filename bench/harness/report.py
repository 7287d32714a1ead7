"""The results as Markdown tables: medians, their spread, and ratios within the run."""
import statistics

from harness.servers import Result

Results = dict[str, list[Result]]

# What is compared, the figure, and the two cases.
RATIOS = [
    ("memif: rate against the echo", "requests_per_s", "memif/snowgun/rate", "memif/echo/rate"),
    ("memif: p50 against the echo", "p50_us", "memif/snowgun/trip", "memif/echo/trip"),
]


def median(runs: list[Result], figure: str) -> float:
    return float(statistics.median(run.get(figure, 0) for run in runs))


def scaled(value: float) -> str:
    for size, unit in ((1e9, " G"), (1e6, " M"), (1e3, " k"), (1, "")):
        if value >= size:
            return f"{value / size:.3g}{unit}" if value / size < 999.5 else f"{value:.0f}"
    return f"{value:.2f}" if value else "-"


def table(heading: list[str], rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(heading, *rows)]
    lines = [heading, ["-" * width for width in widths], *rows]
    return "".join("| " + " | ".join(map(str.ljust, line, widths)) + " |\n" for line in lines)


def row(name: str, runs: list[Result]) -> list[str]:
    rates = [run["requests_per_s"] for run in runs]
    return [name, scaled(median(runs, "requests_per_s")),
            f"{(max(rates) - min(rates)) / statistics.median(rates):.0%}",
            *(scaled(median(runs, figure))
              for figure in ("ids_per_s", "p50_us", "p99_us", "server_cycles")),
            str(sum(run["lost"] for run in runs)), str(sum(run["duplicates"] for run in runs)),
            statistics.mode(run["limit"] for run in runs)]


def tables(results: Results) -> str:
    text = table(["Case", "Requests/s", "Spread", "Ids/s", "p50, µs", "p99, µs", "Server cycles",
                  "Lost", "Duplicates", "Limit"], [row(*each) for each in results.items()])
    ratios = [[what, f"{median(results[ours], figure) / median(results[theirs], figure):.2f}"]
              for what, figure, ours, theirs in RATIOS if ours in results and theirs in results]
    return text + ("\n" + table(["Compared", "Ratio"], ratios) if ratios else "")
