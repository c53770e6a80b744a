const REACH = 60;
const [series, columns, chosen] = ["series", "columns", "row"].map(byId);
const codes = new Uint16Array(await inflate(trace.columns));
const lastWithColumns = trace.first + trace.starts.length - 2;
const rows = trace.values.map((_, row) => row);

const shapes = (row) => [
  shading(-0.5, trace.unscored - 0.5, "unscored"),
  ...trace.windows.map(([from, to]) => shading(from - 0.5, to + 0.5, "window")),
  { type: "line", yref: "paper", y0: 0, y1: 1, x0: row, x1: row, line: { width: 1, dash: "dot", color: colour("ink") } },
];

function drawSeries(row) {
  const line = (name, y, shade) => ({
    name, y, text: trace.times, mode: "lines", line: { width: 1, color: colour(shade) },
    hovertemplate: `row %{x}<br>%{text}<br>${name} %{y}<extra></extra>`,
  });
  const alarms = { x: trace.alarms, y: trace.alarms.map((at) => trace.values[at]) };
  return Plotly.react(series, [
    bandTrace(rows, trace.low, trace.high),
    line("value", trace.values, "blue"),
    { ...line("score", trace.scores, "muted"), yaxis: "y2" },
    { ...thresholdTrace(rows, trace.thresholds), yaxis: "y2" },
    { ...alarms, name: "alarm", mode: "markers", marker: { size: 9, color: colour("red") }, hoverinfo: "skip" },
  ], {
    ...themedLayout(), shapes: shapes(row), uirevision: "keep the zoom",
    xaxis: themedAxis({ title: { text: "row" }, anchor: "y2", tickformat: "d", range: [0, rows.length] }),
    yaxis: valueAxis(valueRange(trace.values, [...trace.low, ...trace.high]), { title: { text: "value" }, domain: [0.36, 1] }),
    yaxis2: valueAxis([0, 1.05], { title: { text: "score" }, domain: [0, 0.3] }),
  }, CHART_OPTIONS);
}

function drawColumns(row) {
  const from = Math.max(trace.first, row - REACH), to = Math.min(lastWithColumns, row + REACH), lines = new Map();
  const dots = ["blue", "orange"].map((shade) => ({
    x: [], y: [], text: [], mode: "markers", marker: { color: colour(shade), size: 4, symbol: "square" },
    hovertemplate: "row %{x}, column %{text}<extra></extra>",
  }));
  for (let at = from; at <= to; at++) {
    for (const code of codes.subarray(trace.starts[at - trace.first], trace.starts[at - trace.first + 1])) {
      const column = code % trace.bursting, dot = dots[Number(code >= trace.bursting)];
      if (!lines.has(column)) lines.set(column, lines.size);
      dot.x.push(at), dot.y.push(lines.get(column)), dot.text.push(column);
    }
  }
  return Plotly.react(columns, dots, {
    ...themedLayout(), shapes: shapes(row),
    xaxis: themedAxis({ title: { text: "row" }, tickformat: "d", range: [from - 1, to + 1] }),
    yaxis: themedAxis({ title: { text: "columns" }, showticklabels: false, showgrid: false }),
  }, CHART_OPTIONS);
}

function show(wanted) {
  const row = (chosen.value = Math.max(trace.first, Math.min(lastWithColumns, Math.round(wanted) || 0)));
  return Promise.all([drawSeries(row), drawColumns(row)]);
}

await show(trace.row);
series.on("plotly_click", (event) => show(event.points[0].x));
chosen.addEventListener("change", () => show(chosen.value));
onLookChange(() => show(chosen.value));
