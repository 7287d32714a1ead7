"""The results as Markdown tables: medians, their spread, and ratios within the run."""
import statistics

from harness.servers import Result

Results = dict[str, list[Result]]

RATE, P50, P99 = "requests_per_s", "p50_us", "p99_us"
OURS, CLOCK = "memif/snowgun/", "micro: clock_gettime_call"

# What is compared, the figure, the case, and the cases by whose best it is divided.
RATIOS = [
    *((f"{link}, {what}", figure, f"{link}/snowgun/{load}", [f"{other or link + '/echo'}/{load}"])
      for link in ("memif", "io_uring", "socket", "xdp", "af_xdp")
      for what, figure, load, other in (
          ("rate to the echo's", RATE, "rate", ""),
          ("a lone request's p50 to the echo's", P50, "trip", ""),
          ("a lone request's p50 to Redis's", P50, "trip", "tcp/redis"),
          ("p99 at a steady rate, to the echo's", P99, "steady", ""),
          ("p99 at a steady rate, to Redis's", P99, "steady", "tcp/redis"),
          ("32 a trip, to Redis by 32", RATE, "trip-of-32", "tcp/redis"))),
    ("memif, the example's p50 to the echo's", P50, "memif/example/trip", ["memif/echo/trip"]),
    ("xdp to sockets on veth, p50", P50, "xdp/snowgun/trip", ["veth_socket/snowgun/trip"]),
    ("xdp to sockets on veth, the server's CPU", "ns", "veth/cpu: xdp", ["veth/cpu: socket"]),
    ("memif, 32 a datagram, to Redis's best", RATE, OURS + "rate-of-32",
     ["tcp/redis/by-512", "tcp/redis/by-4096"]),
    ("memif, p99 while renewed and scraped, to quiet", P99, OURS + "disturbed", [OURS + "quiet"]),
    *((f"memif, {load}, to the plain rate", RATE, OURS + load, [OURS + "rate"])
      for load in ("1000-streams", "10000-flows", "keyed")),
    *((f"A {kind} request to a Snowflake one", "ns", f"micro: request/{kind}",
       ["micro: request/snowflake"]) for kind in ("counter", "code")),
    ("try_next() to clock_gettime", "ns", "micro: client_try_next", [CLOCK]),
    ("next() to clock_gettime", "ns", "micro: client_next", [CLOCK]),
    ("Reading a UUID, to libuuid", "ns", "micro: read_id/uuid7", ["micro: libuuid_parse"]),
    *((f"Gateway to Redis, by {depth}", RATE, f"redis-benchmark/gateway/by-{depth}",
       [f"redis-benchmark/redis/by-{depth}"]) for depth in (1, 32)),
]


def median(runs: list[Result], figure: str) -> float:
    return float(statistics.median([run[figure] for run in runs if figure in run] or [0]))


def spread(runs: list[Result], figure: str) -> str:
    values = [run[figure] for run in runs]
    return f"{(max(values) - min(values)) / statistics.median(values):.0%}"


def scaled(value: float) -> str:
    for size, unit in ((1e9, " G"), (1e6, " M"), (1e3, " k"), (1, "")):
        if value >= size * 0.9995:
            return f"{value / size:.3g}{unit}"
    return f"{value:.2f}" if value else "-"


def table(heading: list[str], rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(heading, *rows)]
    lines = [heading, ["-" * width for width in widths], *rows]
    return "".join("| " + " | ".join(map(str.ljust, line, widths)) + " |\n" for line in lines)


def load_row(name: str, runs: list[Result]) -> list[str]:
    ours = "lost" in runs[0]  # other generators do not count these
    return [name, scaled(median(runs, RATE)), spread(runs, RATE),
            *(scaled(median(runs, each)) for each in ("ids_per_s", P50, P99, "server_cycles")),
            *(str(sum(run[each] for run in runs)) if ours else "-"
              for each in ("lost", "duplicates")),
            statistics.mode(run.get("limit", "-") for run in runs)]


def median_and_range(ratios: list[float]) -> str:
    middle = f"{statistics.median(ratios):.2f}"
    return f"{middle} ({min(ratios):.2f} to {max(ratios):.2f})" if len(ratios) > 1 else middle


def ratio(results: Results, figure: str, ours: str, theirs: list[str]) -> str:
    """Round by round, since the machine's speed drifts between rounds."""
    best = max(theirs, key=lambda name: median(results[name], figure))
    return median_and_range([one[figure] / other[figure]
                             for one, other in zip(results[ours], results[best])])


def tables(measured: Results) -> str:
    results: Results = {}
    for name, runs in measured.items():
        for run in runs if not name.startswith("sweep") else []:
            results.setdefault(f"{name}: {run['part']}" if "part" in run else name, []).append(run)
    shares = [[f"{count} workers, ids/s to the ceiling",
               f"{median(results[name], 'ids_per_s') / (count * 4096e3):.3f}"]
              for count in (64, 1024) if (name := f"{OURS}{count}-workers") in results]
    sections = [
        (["Case", "Requests/s", "Spread", "Ids/s", "p50, µs", "p99, µs", "Server cycles", "Lost",
          "Duplicates", "Limit"],
         [load_row(name, runs) for name, runs in results.items() if RATE in runs[0]]),
        (["Case", "ns", "Spread"], [[name, scaled(median(runs, "ns")), spread(runs, "ns")]
                                    for name, runs in results.items() if "ns" in runs[0]]),
        (["Compared", "Ratio (range)"],
         [[what, ratio(results, figure, ours, theirs)] for what, figure, ours, theirs in RATIOS
          if {ours, *theirs} <= set(results)] + shares)]
    return "\n".join(table(*section) for section in sections if section[1])
