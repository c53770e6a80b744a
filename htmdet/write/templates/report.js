"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const chart = document.getElementById("chart");
const picker = document.getElementById("series");
const BUCKETS = 1200;
const RED = "#d1342f";
let shown;

const unpack = (text, Type) => new Type(Uint8Array.from(atob(text), (char) => char.charCodeAt(0)).buffer);
// Times go to Plotly as text, which it never moves into the browser's time zone.
const toAxis = (x) => (data.timed ? new Date(Math.round(x)).toISOString().slice(0, -1) : x);
function fromAxis(text) {
  if (typeof text === "number") return text;
  const [year, month = 1, day = 1, hour = 0, minute = 0, second = 0] = text.split(/[-: T]/).map(Number);
  return Date.UTC(year, month - 1, day, hour, minute) + second * 1000;
}

function load(place) {
  const { x, value, score, warmup } = data.series[place];
  picker.value = place;
  shown = {
    warmup,
    x: unpack(x, Float64Array),
    value: unpack(value, Float64Array),
    score: unpack(score, Float32Array),
    incidents: data.incidents.filter((incident) => incident.series === place),
  };
}

// The lowest, the highest and the first missing point of each bucket in view.
function line(y, first, last) {
  const size = Math.ceil((last - first + 1) / BUCKETS);
  const rows = [];
  for (let start = first; start <= last; start += size) {
    let low = start, high = start, gap = start;
    for (let row = start; row < start + size && row <= last; row++) {
      if (Number.isNaN(y[row])) gap = row;
      if (y[row] < y[low] || Number.isNaN(y[low])) low = row;
      if (y[row] > y[high] || Number.isNaN(y[high])) high = row;
    }
    rows.push(...new Set([low, high, size > 2 ? low : gap].sort((a, b) => a - b)));
  }
  return { x: rows.map((row) => toAxis(shown.x[row])), y: rows.map((row) => y[row]), mode: "lines" };
}

function draw(from = -Infinity, to = Infinity) {
  const first = Math.max(shown.x.findIndex((x) => x >= from) - 1, 0);
  const last = Math.min(shown.x.findLastIndex((x) => x <= to) + 1, shown.x.length - 1);
  const incidents = shown.incidents.filter(({ x }) => x[2] >= from && x[0] <= to);
  const peaks = incidents.map(({ x }) => toAxis(x[1]));
  const marker = { color: RED, size: 9, line: { color: "#fff", width: 1 } };
  const bands = {
    x: incidents.flatMap(({ x }) => [x[0], x[0], x[2], x[2], x[0]].map(toAxis).concat(null)),
    y: incidents.flatMap(() => [0, 1, 1, 0, 0, null]),
    yaxis: "y3", mode: "lines", fill: "toself", hoverinfo: "skip",
    fillcolor: "rgba(209,52,47,0.13)", line: { color: "rgba(209,52,47,0.25)", width: 1 },
  };
  const traces = [
    { ...line(shown.value, first, last), name: "value", line: { color: "#2563a8", width: 1.2 } },
    { ...line(shown.score, first, last), name: "score", yaxis: "y2", line: { color: "#6b7683", width: 1 } },
    { x: peaks, y: incidents.map(({ value }) => value), text: incidents.map(({ reason }) => reason), name: "incident", mode: "markers", marker },
    { x: peaks, y: incidents.map(({ score }) => score), yaxis: "y2", mode: "markers", marker, hoverinfo: "skip" },
    bands,
  ];
  const range = Number.isFinite(from) ? [from, to] : [shown.x[first], shown.x[last]];
  const grid = { gridcolor: "#edf0f3", zeroline: false, automargin: true };
  const layout = {
    margin: { l: 60, r: 10, t: 14, b: 40 }, showlegend: false, hovermode: "x", font: { family: "system-ui, sans-serif" },
    xaxis: { ...grid, type: data.timed ? "date" : "linear", range: range.map(toAxis), anchor: "y2", title: { text: data.timed ? "" : "row" } },
    yaxis: { ...grid, domain: [0.3, 1], fixedrange: true, title: { text: "value" } },
    yaxis2: { ...grid, domain: [0, 0.24], fixedrange: true, range: [0, 1.08], title: { text: "score" } },
    yaxis3: { overlaying: "y", range: [0, 1], fixedrange: true, visible: false },
    shapes: [{ type: "line", xref: "paper", x0: 0, x1: 1, yref: "y2", y0: data.threshold, y1: data.threshold, line: { color: RED, width: 1, dash: "dot" } }],
  };
  if (shown.warmup.length) {
    const [x0, x1] = shown.warmup.map(toAxis);
    const label = { text: "warm-up", textposition: "top left", font: { size: 11, color: "#55616e" } };
    layout.shapes.push({ type: "rect", x0, x1, yref: "paper", y0: 0, y1: 1, layer: "below", fillcolor: "#eef0f3", line: { width: 0 }, label });
  }
  return Plotly.react(chart, traces, layout, { responsive: true, displayModeBar: false, doubleClick: "autosize", showTips: false });
}

function zoomTo({ series, x }) {
  load(series);
  const first = Math.max(shown.x.findIndex((each) => each >= x[0]) - 300, 0);
  const last = Math.min(shown.x.findLastIndex((each) => each <= x[2]) + 300, shown.x.length - 1);
  draw(shown.x[first], shown.x[last]);
  chart.scrollIntoView({ block: "nearest" });
}

if (data.series.length) {
  data.series.forEach(({ name }, place) => picker.add(new Option(name, place)));
  load(data.incidents.length ? data.incidents[0].series : 0);
  draw().then(() =>
    chart.on("plotly_relayout", (change) => {
      if (change["xaxis.autorange"]) draw();
      else if ("xaxis.range[0]" in change || "xaxis.range[1]" in change) draw(...chart.layout.xaxis.range.map(fromAxis));
    }),
  );
  picker.onchange = () => (load(Number(picker.value)), draw());
  document.getElementById("all").onclick = () => draw();
  document.querySelectorAll("tbody tr").forEach((row, place) => {
    row.onclick = () => zoomTo(data.incidents[place]);
    row.onkeydown = ({ key }) => key === "Enter" && row.click();
  });
}
