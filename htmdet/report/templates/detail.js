// The large chart: a panel for each series shown, and under them the first one's score.
const chart = byId("chart");
const MOST_PANELS = 8, MOST_MARKED = 150, SCORE_HEIGHT = 80, PANEL_GAP = 30, AXIS_HEIGHT = 90;
const view = { series: [], range: null, incident: null };

// Plotly reads a few HTML tags in any text.
const plainText = (text) => text.replace(/[&<>$]/g, (sign) => `&#${sign.charCodeAt(0)};`);
const hoverText = (...lines) => lines.filter(Boolean).flatMap((line) => line.match(/\S.{0,43}(?=\s|$)|\S{1,44}/gu)).map(plainText).join("<br>");
const rowAt = (series, at) => Object.fromEntries(data.columns.map((column) => [column, series[column][at]]));
const incidentsBeside = (series) => allIncidents.filter((incident) => incident.series[0].group === series.group);

function describeRow(row, series) {
  const { value, expected, usual } = figures(row, series);
  return [value && `value ${value}`, expected && `expected ${expected}`, usual && `usual range ${usual}`].filter(Boolean);
}

function shownRange() {
  if (view.range) return view.range;
  const from = Math.min(...view.series.map(({ span }) => span[0])), to = Math.max(...view.series.map(({ span }) => span[1]));
  const room = (to - from) / 200 || (data.timed ? MINUTE : 1);
  return [from - room, to + room];
}

function lineTrace(series, column, points, shade, describe) {
  const y = points.map((at) => series[column][at]);
  const alone = y.map((_, at) => Number.isFinite(y[at]) && !Number.isFinite(y[at - 1]) && !Number.isFinite(y[at + 1]));
  return {
    x: points.map((at) => series.x[at]), y, name: column, line: { color: colour(shade), width: points.length > 1000 ? 1 : 1.4 }, hoverinfo: "text",
    text: points.map((at) => [moment(series, series.x[at]), ...describe(rowAt(series, at))].join("<br>")),
    ...(alone.includes(true) ? { mode: "lines+markers", marker: { size: alone.map((is) => 4 * is), line: { width: 0 } } } : { mode: "lines" }),
  };
}

function shadingTrace(incidents, yaxis, strong) {
  return {
    x: incidents.flatMap(({ onset, end }) => [onset, onset, end, end, onset, null]),
    y: incidents.flatMap(() => [yaxis.range[0], yaxis.range[1], yaxis.range[1], yaxis.range[0], yaxis.range[0], null]),
    name: strong ? "chosen incident" : "incidents", mode: "lines", fill: "toself", hoverinfo: "skip",
    fillcolor: colour("incident"), line: { color: colour(strong ? "red" : "incident"), width: 1 },
  };
}

function peakTrace(series, incidents, y) {
  return {
    x: incidents.map(({ peak }) => peak), y, name: "peaks", mode: "markers", hoverinfo: "text",
    marker: { color: colour("red"), size: 9, line: { color: colour("paper"), width: 1 } },
    text: incidents.map((each) => hoverText(`${each.level} incident, worst at`, moment(series, each.peak), ...describeRow(each, series), each.reason)),
  };
}

function valuePanel(series, range, pixels, incidents) {
  const points = visiblePoints(series, "value", range, pixels);
  const line = lineTrace(series, "value", points, "blue", (row) => describeRow(row, series));
  const [expected, low, high] = ["expected", "low", "high"].map((column) => points.map((at) => series[column][at]));
  const dash = points.length > 1.5 * pixels ? "solid" : "3px,3px"; // dense dashes are slow to paint
  const blamed = incidents.filter((incident) => incident.series[0] === series);
  return {
    title: series.name,
    axis: valueAxis(valueRange([...line.y, ...expected], [...low, ...high])),
    traces: [
      bandTrace(line.x, low, high),
      { x: line.x, y: expected, name: "expected", mode: "lines", hoverinfo: "skip", line: { color: colour("muted"), width: 1, dash } },
      line,
      peakTrace(series, blamed, blamed.map(({ value }) => value)),
    ],
    incidents,
  };
}

function scorePanel(series, range, pixels, incidents) {
  const points = visiblePoints(series, "score", range, pixels);
  const describe = ({ score, threshold }) => [`score ${score.toFixed(3)}`, `threshold ${threshold.toFixed(3)}`];
  const line = lineTrace(series, "score", points, "muted", describe);
  return {
    title: view.series.some(({ group }) => group !== series.group) ? `score of ${series.name}` : "score",
    axis: valueAxis([0, 1.05], { tickvals: [0, 0.5, 1] }),
    traces: [line, thresholdTrace(line.x, points.map((at) => series.threshold[at]))],
    incidents,
  };
}

async function drawChart() {
  const range = shownRange(), [first] = view.series, pixels = chart.clientWidth;
  const inView = (series) => incidentsBeside(series).filter(({ onset, end }) => end >= range[0] && onset <= range[1]);
  const marked = (series) => inView(series).filter((incident, at) => at < MOST_MARKED || incident === view.incident);
  byId("crowded").hidden = view.series.every((series) => inView(series).length <= MOST_MARKED);
  const panels = [
    ...view.series.map((series) => valuePanel(series, range, pixels, marked(series))),
    scorePanel(first, range, pixels, marked(first)),
  ];
  const valueHeight = view.series.length > 1 ? 150 : Math.min(290, 0.6 * pixels);
  const inner = view.series.length * (valueHeight + PANEL_GAP) + SCORE_HEIGHT;
  const layout = { ...themedLayout(), height: inner + AXIS_HEIGHT, hovermode: "closest", hoverdistance: 40, annotations: [], shapes: [] };
  const traces = panels.flatMap((panel, at) => {
    const top = 1 - (at * (valueHeight + PANEL_GAP)) / inner, number = at ? at + 1 : "";
    layout[`yaxis${number}`] = { ...panel.axis, domain: [Math.max(top - valueHeight / inner, 0), top] };
    layout.xaxis = { anchor: `y${number}` };
    layout.annotations.push({
      text: `<b>${plainText(panel.title)}</b>`, font: { size: 13, color: colour("ink") }, showarrow: false,
      xref: "paper", x: 0, xanchor: "left", yref: "paper", y: top, yanchor: "bottom",
    });
    const shadings = [shadingTrace(panel.incidents.filter((each) => each !== view.incident), panel.axis), shadingTrace(view.incident ? [view.incident] : [], panel.axis, true)];
    return [...shadings, ...panel.traces].map((trace) => ({ ...trace, yaxis: `y${number}` }));
  });
  layout.xaxis = themedAxis({ ...layout.xaxis, type: "linear", range, ...timeAxis(first, range, Math.max(3, pixels / 110)) });
  if (first.warmup.length) layout.shapes.push(shading(...first.warmup, "unscored", first.warmup[1] - range[0] > (60 * (range[1] - range[0])) / pixels ? "warm-up" : ""));
  chart.style.height = `${layout.height}px`;
  delete layout.height;

  // Plotly takes longer to start than all the rest, and the overview does without it.
  const firstDraw = !window.Plotly;
  if (firstDraw) document.body.append(element("script", { text: byId("plotly").text }));
  await Plotly.react(chart, traces, layout, CHART_OPTIONS);
  if (firstDraw) {
    chart.on("plotly_relayout", (change) => {
      if (change["xaxis.autorange"]) zoomTo(null);
      else if ("xaxis.range[0]" in change || "xaxis.range[1]" in change) zoomTo([...chart.layout.xaxis.range]);
    });
  }
}

function zoomTo(range) {
  view.range = range;
  drawChart();
}

function zoomBy(shift, factor) {
  const [from, to] = shownRange(), middle = (from + to) / 2 + shift * (to - from);
  const half = Math.max((factor * (to - from)) / 2, 2), [least, most] = view.series[0].span;
  zoomTo(factor > 1 && 2 * half >= most - least ? null : [middle - half, middle + half]);
}

// The incident, with enough on each side to see what is normal.
function rangeAround({ series: [series], onset, end }) {
  const step = (series.span[1] - series.span[0]) / series.rows || 1;
  const room = Math.max(end - onset, step * Math.min(150, document.body.clientWidth / 8));
  return [Math.min(onset, Math.max(onset - room, series.span[0])) - step, Math.max(end, Math.min(end + room, series.span[1])) + step];
}
