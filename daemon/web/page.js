// The page's script. It builds nodes and never markup, so any name stays text.
"use strict";

const CARD_COLOURS = [
  "#2f7ed8", "#e0812b", "#2ba57a", "#b05cc6", "#d6556c", "#8c8f2e", "#27a3b8", "#8a6f5a",
];
const PLOTS = [
  ["us_per_iteration", "Time for a squaring", "µs"],
  ["ghz_days_per_day", "Trial factoring", "GHz-days a day"],
  ["stage2_us_per_prime", "Stage 2 of P-1", "µs a prime"],
  ["seconds_per_curve", "ECM", "seconds a curve"],
  ["celsius", "Heat", "°C"],
  ["watts", "Power", "W"],
];
const STATE_TONES = { running: "well", failed: "bad" };

// ---- Nodes ----

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

const html = (tag, attributes, ...children) =>
  fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const aside = (text) => html("span", { class: "faint" }, ` ${text}`);
const faint = (...children) => html("p", { class: "faint" }, ...children);

function show(id, ...children) {
  const section = document.getElementById(id);
  section.replaceChildren();
  fill(section, {}, children);
}

function inColourOf(gpu, node) {
  node.style.color = CARD_COLOURS[gpu.number % CARD_COLOURS.length];
  return node;
}

function table(headings, rows) {
  const row = (tag, cells) => html("tr", {}, cells.map((cell) => html(tag, {}, cell)));
  return html("table", {}, row("th", headings), rows.map((cells) => row("td", cells)));
}

// ---- Figures ----

const isKnown = (value) => typeof value === "number";
const joined = (parts) => parts.filter(Boolean).join(" · ");

function figure(value, unit = "") {
  if (!isKnown(value)) return "";
  const digits = value >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 };
  return `${value.toLocaleString("en", digits)}\u00a0${unit}`.trim();
}

function duration(seconds) {
  if (!isKnown(seconds)) return "";
  const [minutes, hours, days] = [60, 3600, 86400].map((unit) => Math.floor(seconds / unit));
  if (days) return `${days}d\u00a0${hours % 24}h`;
  if (hours) return `${hours}h${String(minutes % 60).padStart(2, "0")}m`;
  return minutes ? `${minutes}m` : `${Math.floor(seconds)}s`;
}

const eta = (job) => `${job.eta_is_guess ? "~" : ""}${duration(job.eta_seconds)}`;
const workOf = (job) => (job.b1 ? `${job.work} B1=${figure(job.b1)}` : job.work);

function speed(job) {
  return (
    figure(job.ghz_days_per_day, "GHz-d/d") ||
    figure(job.seconds_per_curve, "s/curve") ||
    figure(job.stage2_us_per_prime, "µs/prime") ||
    figure(job.us_per_iteration, "µs/it")
  );
}

function toneOf(status) {
  if (!status.healthy) return "bad";
  return status.headline.includes("all is well") ? "well" : "doubt";
}

// ---- Status ----

function progress(gpu) {
  const job = gpu.job;
  const done = html("div", {});
  const percent = Math.floor(1000 * job.fraction) / 10; // so that 100% means finished
  done.style.width = `${percent}%`;
  const others = gpu.jobs_at_once > 1 && aside(`and ${gpu.jobs_at_once - 1} more`);
  return [
    html("p", { class: "spread" }, html("span", {}, workOf(job), others), html("b", {}, `${percent}%`)),
    inColourOf(gpu, html("div", { class: "bar" }, done)),
    faint(joined([speed(job), isKnown(job.eta_seconds) && `ends in ${eta(job)}`])),
  ];
}

function cardTile(gpu) {
  const title = html("h2", {}, inColourOf(gpu, html("span", {}, "● ")), `${gpu.number} ${gpu.name}`);
  const state = html("b", { class: STATE_TONES[gpu.state] ?? "doubt" }, gpu.state);
  const readings = [figure(gpu.celsius, "°C"), figure(gpu.watts, "W"), figure(gpu.megahertz, "MHz")];
  return html(
    "article", {},
    html("div", { class: "spread" }, title, state),
    gpu.job && progress(gpu),
    gpu.reason && html("p", {}, gpu.reason),
    faint(joined([...readings, `errors:\u00a0${gpu.errors}`])),
  );
}

function showStatus(status) {
  document.title = `${status.host}: ${status.headline}`;
  show("headline", html("h1", {}, status.host), html("p", { class: toneOf(status) }, status.headline));
  show("notices", status.notices.map((notice) => html("p", {}, notice.text)));
  show("cards", status.gpus.map(cardTile));
  const backlog = status.queue.seconds; // 0 while no card will take the jobs
  show("facts", joined([
    `Queue: ${figure(status.queue.jobs)}${backlog ? `, about ${duration(backlog)}` : ""}`,
    status.primenet && `PrimeNet: ${status.primenet.summary}`,
    `${figure(status.disk.free / 2 ** 30, "GiB")} free`,
    `owld ${status.version}, up ${duration(status.uptime_seconds)}`,
  ]));
}

// What was shown stays, marked as old.
function showSilence() {
  const host = document.querySelector("h1")?.textContent ?? "owld";
  document.title = `${host}: no answer`;
  const warning = html("p", { class: "bad" }, "No answer from owld; what follows may be out of date");
  show("headline", html("h1", {}, host), warning);
}

// ---- Details ----

// The line breaks where a value is missing. A point that stands alone shows as a dot.
function outline(values, x, y) {
  const step = (value, i) => {
    if (!isKnown(value)) return "";
    return `${isKnown(values[i - 1]) ? "L" : "M"}${x(i).toFixed(1)} ${y(value).toFixed(1)}h0`;
  };
  return values.map(step).join("");
}

// The least round number above the value that has a round half.
function ceiling(value) {
  const decade = 10 ** Math.floor(Math.log10(value || 1));
  return decade * [1.2, 1.6, 2, 3, 4, 6, 8, 10].find((step) => step * decade > value);
}

function plot({ ages, gpus }, [key, title, unit]) {
  const known = gpus.flatMap((gpu) => gpu[key]).filter(isKnown);
  if (!known.length) return null;
  const [left, right, top, bottom] = [44, 298, 10, 110];
  const highest = ceiling(Math.max(...known));
  const x = (i) => right - ((right - left) * ages[i]) / Math.max(ages[0], 1);
  const y = (value) => bottom - ((bottom - top) * value) / highest;
  const rule = (value) => [
    svg("line", { x1: left, x2: right, y1: y(value), y2: y(value) }),
    svg("text", { x: left - 5, y: y(value) + 4, "text-anchor": "end" }, figure(value)),
  ];
  const picture = svg(
    "svg", { viewBox: "0 0 300 130", role: "img", "aria-label": title },
    [0, highest / 2, highest].flatMap(rule),
    svg("text", { x: left, y: 126 }, `${duration(ages[0])} ago`),
    svg("text", { x: right, y: 126, "text-anchor": "end" }, "now"),
    gpus.map((gpu) => inColourOf(gpu, svg("path", { d: outline(gpu[key], x, y) }))),
  );
  return html("article", {}, html("h2", {}, title, aside(unit)), picture);
}

function outcome(job) {
  if (job.factors.length) return html("b", {}, `factor ${job.factors.join(", ")}`);
  if (job.outcome === "prime") return html("b", { class: "well" }, "PRIME");
  return job.outcome;
}

function showResults({ recent = [], totals, history_error: error }) {
  const rows = recent.map((job) => [
    [workOf(job), aside(`${duration(job.age_seconds)}\u00a0ago`)],
    outcome(job),
    job.state === "reported" ? figure(job.credit) : job.state,
  ]);
  const credit = totals && `${figure(totals.month_credit, "GHz-days")} of credit in 30 days`;
  show(
    "results",
    html("h2", {}, "Recent results"),
    faint(error ?? `${credit}, ${figure(totals.credit)} in all`),
    rows.length > 0 && table(["Work", "Outcome", "Credit"], rows),
  );
}

function showDetails(details) {
  show("plots", PLOTS.map((each) => plot(details.trends, each)));
  const rows = details.queue.map((job) => [workOf(job), job.state, eta(job)]);
  const queue = rows.length ? table(["Work", "State", "Ends in"], rows) : faint("Nothing waits.");
  show("queue", html("h2", {}, "Next in the queue"), queue);
  showResults(details);
}

// ---- Other nodes ----

function nodeRow({ address, url, status, error }) {
  const link = html("a", { href: url }, address);
  if (!status) return [link, [html("b", { class: "bad" }, "DOWN"), aside(error)]];
  return [[link, aside(status.host)], html("b", { class: toneOf(status) }, status.headline)];
}

function showNodes({ headline, nodes }) {
  const hasTrouble = nodes.some((node) => !node.status?.healthy);
  const title = html("h2", { class: hasTrouble ? "bad" : "" }, headline);
  show("nodes", nodes.length > 0 && [title, table(["Node", "State"], nodes.map(nodeRow))]);
}

// ---- Asking ----

async function follow(path, seconds, onAnswer, onSilence = () => {}) {
  try {
    const reply = await fetch(path, { signal: AbortSignal.timeout(15000) });
    onAnswer(await reply.json());
  } catch (error) {
    console.error(path, error);
    onSilence();
  }
  setTimeout(follow, 1000 * seconds, path, seconds, onAnswer, onSilence);
}

follow("status.json", 3, showStatus, showSilence);
follow("details.json", 15, showDetails);
follow("nodes.json", 10, showNodes);
