// Draws /status, about once a second. What the daemon says only ever becomes a text node.

/**
 * The parts of /status that are shown.
 * @typedef {{requests_per_s: number, refused_per_s: number, ids_per_s: number}} Traffic
 * @typedef {Traffic & {core: number, capacity_used: number, workers?: string,
 *   ceiling_in_s?: number}} Lane
 * @typedef {{name: string, kind: string, counter_used?: number, ends_in_s?: number | null,
 *   cores: Lane[]}} Stream
 * @typedef {Traffic & {name: string, limited: number, replies: {forbidden: number}}} Account
 * @typedef {{name: string, keys: number[], max_ids_per_s: number | null,
 *   streams: Account[]}} Client
 * @typedef {{datagrams_per_s: number, dropped_per_s: number}} Datagrams
 * @typedef {Datagrams & {core: number, load: number, strays_per_s: number}} Core
 * @typedef {Datagrams & {address: string, without_key_per_s: number}} Source
 * @typedef {{name: string, severity: string, summary: string, runbook_url: string}} Alert
 * @typedef {{name: string, version: string, driver: string, listen: string[], ready: boolean,
 *   draining: boolean, reason: string, clock: {offset_s: number, state: string},
 *   store: {kind: string, renewed_s_ago: number | null}, alerts: Alert[], cores: Core[],
 *   streams: Stream[], clients: Client[], sources: Source[], unsigned_requests: number,
 *   keys?: {number: number, requests: number}[]}} Status
 */

const MOST_ROWS = 100;
const POINTS_IN_A_CHART = 60;
const PATIENCE_MS = 10_000;

/** @type {{requests: number, ids: number}[]} */
const recent = [];
/** @type {Date | undefined} */
let answeredAt;

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
/** @param {number} share */
const percent = (share) => `${(share * 100).toFixed(1)}%`;
/** @param {number[]} numbers */
const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);
/** @param {Traffic} traffic */
const rates = (traffic) =>
  [traffic.requests_per_s, traffic.ids_per_s, traffic.refused_per_s].map(compact.format);

/** @param {number} seconds */
function duration(seconds) {
  if (seconds > 100 * 31_557_600) return "over 100 years";
  /** @type {[string, number][]} */
  const units = [
    ["years", 31_557_600],
    ["days", 86_400],
    ["h", 3600],
    ["min", 60],
    ["s", 1],
  ];
  const [unit, size] = units.find(([, each]) => Math.abs(seconds) >= each) ?? ["ms", 0.001];
  return `${compact.format(Number((seconds / size).toFixed(3)) || 0)} ${unit}`;
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * Leaves an element alone if it would not change, so that a selection or the focus in it lasts.
 * @param {string} id
 * @param {(Node | string)[]} children
 */
function show(id, ...children) {
  const next = /** @type {HTMLElement} */ (byId(id).cloneNode());
  next.append(...children.filter((each) => each !== ""));
  if (!next.isEqualNode(byId(id))) byId(id).replaceChildren(...next.childNodes);
}

/**
 * Past the limit, only the busiest rows are kept, in their order.
 * @param {string} id
 * @param {string} title
 * @param {string[]} headings
 * @param {{busyness: number, cells: string[]}[]} rows
 */
function showTable(id, title, headings, rows) {
  if (rows.length === 0) return show(id);
  const kept = new Set([...rows].sort((a, b) => b.busyness - a.busyness).slice(0, MOST_ROWS));
  const body = rows
    .filter((row) => kept.has(row))
    .map(({ cells }) =>
      make(
        "tr",
        "",
        ...cells.map((text, column) => {
          const cell = make("td", "", text);
          cell.dataset.heading = headings[column];
          return cell;
        }),
      ),
    );
  const head = make("tr", "", ...headings.map((text) => make("th", "", text)));
  show(
    id,
    make("h2", "", title),
    make("table", "", make("thead", "", head), make("tbody", "", ...body)),
    kept.size < rows.length
      ? make("p", "quiet", `The busiest ${kept.size} of ${rows.length}.`)
      : "",
  );
}

/**
 * A script's address gets no link. A browser may not follow one to a file, so that shows its path.
 * @param {string} url
 */
function runbookLink(url) {
  if (!/^(https?|file):\/\//i.test(url)) return make("span", "quiet", `Runbook: ${url}`);
  const link = make("a", "", /^file/i.test(url) ? url : "Runbook");
  link.setAttribute("href", url);
  link.setAttribute("rel", "noreferrer");
  return link;
}

/** @param {Alert[]} alerts */
function showAlerts(alerts) {
  const items = alerts
    .slice(0, MOST_ROWS)
    .map((alert) =>
      make(
        "div",
        "alert",
        make(
          "p",
          "",
          make("strong", alert.severity, `${alert.name} (${alert.severity})`),
          " ",
          runbookLink(alert.runbook_url),
        ),
        make("p", "", alert.summary),
      ),
    );
  show("alerts", make("h2", "", `Alerts: ${alerts.length || "none"}`), ...items);
}

/** @param {number[]} values */
function chart(values) {
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  const line = document.createElementNS(svg.namespaceURI, "polyline");
  const top = Math.max(...values, 1);
  svg.setAttribute("viewBox", `0 0 ${Math.max(values.length - 1, 1)} 1`);
  svg.setAttribute("preserveAspectRatio", "none");
  svg.setAttribute("aria-hidden", "true");
  line.setAttribute("points", values.map((each, at) => `${at},${1 - each / top}`).join(" "));
  svg.append(line);
  return svg;
}

/**
 * @param {string} title
 * @param {string} value
 * @param {Node | string} detail
 */
const figure = (title, value, detail) =>
  make(
    "div",
    "figure",
    make("p", "quiet", title),
    make("p", "value", value),
    make("div", "quiet", detail),
  );

/** @param {Status} status */
function showFigures({ streams, cores, clock, store }) {
  const lanes = streams.flatMap((stream) => stream.cores);
  const requests =
    sum(lanes.map((lane) => lane.requests_per_s)) + sum(cores.map((core) => core.strays_per_s));
  const ids = sum(lanes.map((lane) => lane.ids_per_s));
  recent.push({ requests, ids });
  recent.splice(0, recent.length - POINTS_IN_A_CHART);
  const ceiling = lanes.reduce(
    (least, lane) => Math.min(least, lane.ceiling_in_s ?? Infinity),
    Infinity,
  );
  const renewed =
    store.renewed_s_ago === null ? "never renewed" : `renewed ${duration(store.renewed_s_ago)} ago`;
  show(
    "figures",
    figure(
      "Requests a second",
      compact.format(requests),
      chart(recent.map((each) => each.requests)),
    ),
    figure("Ids a second", compact.format(ids), chart(recent.map((each) => each.ids))),
    figure(
      "Time to the ceiling",
      ceiling < Infinity ? duration(ceiling) : "No range",
      `${store.kind} store, ${renewed}`,
    ),
    figure(
      "Clock offset",
      duration(clock.offset_s),
      clock.state === "following"
        ? "following the wall clock"
        : `the wall clock has ${clock.state.replace("_", " ")}`,
    ),
  );
}

/**
 * @param {Stream} stream
 * @param {Lane} lane
 */
function laneRow(stream, lane) {
  const left = lane.ceiling_in_s ?? stream.ends_in_s ?? undefined;
  return {
    busyness: lane.requests_per_s,
    cells: [
      stream.name,
      String(lane.core),
      lane.workers ?? (stream.kind === "snowflake" ? "none" : stream.kind),
      ...rates(lane),
      percent(stream.counter_used ?? lane.capacity_used),
      left === undefined ? "–" : duration(left),
    ],
  };
}

/** @param {Client} client */
function clientRows({ name, max_ids_per_s, streams }) {
  const limit = max_ids_per_s === null ? "none" : compact.format(max_ids_per_s);
  if (streams.length === 0)
    return [{ busyness: 0, cells: [name, "–", limit, ...Array(5).fill("0")] }];
  return streams.map((account) => ({
    busyness: account.requests_per_s,
    cells: [
      name,
      account.name || "(none)",
      limit,
      ...rates(account),
      ...[account.limited, account.replies.forbidden].map(compact.format),
    ],
  }));
}

/**
 * What is left of all streams' traffic once the named clients' is taken away. A busy core counts on
 * while the two are read, so the keys' counts decide whether there is any such traffic.
 * @param {Status} status
 */
function unnamedRows({ streams, clients, keys = [], unsigned_requests }) {
  const named = new Set(clients.flatMap((client) => client.keys));
  const unnamed = keys.filter((key) => !named.has(key.number)).map((key) => key.requests);
  if (unsigned_requests + sum(unnamed) === 0) return [];
  const lanes = streams.flatMap((stream) => stream.cores);
  const accounts = clients.flatMap((client) => client.streams).filter((each) => each.name);
  /** @param {keyof Traffic} rate */
  const rest = (rate) =>
    Math.max(
      Math.round(sum(lanes.map((each) => each[rate])) - sum(accounts.map((each) => each[rate]))),
      0,
    );
  const traffic = {
    requests_per_s: rest("requests_per_s"),
    ids_per_s: rest("ids_per_s"),
    refused_per_s: rest("refused_per_s"),
  };
  if (clients.length === 0 || traffic.requests_per_s === 0) return [];
  return [
    {
      busyness: traffic.requests_per_s,
      cells: ["(no name)", "–", "none", ...rates(traffic), "–", "–"],
    },
  ];
}

/**
 * @param {string[]} first
 * @param {Datagrams} counts
 * @param {number[]} more
 */
const datagramRow = (first, { datagrams_per_s, dropped_per_s }, ...more) => ({
  busyness: datagrams_per_s,
  cells: [...first, ...[datagrams_per_s, dropped_per_s, ...more].map(compact.format)],
});

/**
 * @param {string} state
 * @param {string} tone
 * @param {string} reason
 */
function showState(state, tone, reason) {
  show("state", state);
  byId("state").className = `badge ${tone}`;
  show("reason", reason);
}

/** @param {Status} status */
function showStatus(status) {
  document.title = `${status.name} – Snowgun`;
  show("name", status.name);
  show(
    "about",
    `Snowgun ${status.version}, serving ${status.listen.join(", ")} with ${status.driver}`,
  );
  if (status.ready) showState("Ready", "good", "");
  else if (status.draining) showState("Draining", "warning", status.reason);
  else showState("Not ready", "critical", status.reason);
  showAlerts(status.alerts);
  showFigures(status);
  const rateHeadings = ["Requests/s", "Ids/s", "Refused/s"];
  showTable(
    "streams",
    "Streams",
    ["Stream", "Core", "Workers", ...rateHeadings, "Used", "To ceiling or end"],
    status.streams.flatMap((stream) => stream.cores.map((lane) => laneRow(stream, lane))),
  );
  showTable(
    "clients",
    "Clients",
    ["Client", "Stream", "Limit, ids/s", ...rateHeadings, "Total limited", "Total forbidden"],
    [...status.clients.flatMap(clientRows), ...unnamedRows(status)].sort(
      (a, b) => b.busyness - a.busyness,
    ),
  );
  showTable(
    "cores",
    "Cores",
    ["Core", "Load", "Datagrams/s", "Dropped/s"],
    status.cores.map((core) => datagramRow([`Core ${core.core}`, percent(core.load)], core)),
  );
  showTable(
    "sources",
    "Busiest addresses, sampled",
    ["Address", "Datagrams/s", "Dropped/s", "Bad or no key/s"],
    status.sources.map((source) => datagramRow([source.address], source, source.without_key_per_s)),
  );
}

async function refresh() {
  try {
    const response = await fetch("status", { signal: AbortSignal.timeout(PATIENCE_MS) });
    showStatus(await response.json());
    answeredAt = new Date();
    byId("main").className = "";
  } catch {
    const age = answeredAt ? ` What is shown is from ${answeredAt.toLocaleTimeString()}.` : "";
    showState("No answer", "critical", `The daemon does not answer.${age}`);
    byId("main").className = "stale";
  }
}

// A host with thousands of streams is asked less often, so that watching it costs it little.
async function keepRefreshing() {
  const began = performance.now();
  if (!document.hidden || answeredAt === undefined) await refresh();
  const took = byId("main").className === "stale" ? 0 : performance.now() - began;
  setTimeout(keepRefreshing, Math.max(1000, 5 * took));
}

keepRefreshing();
