// The large chart: a panel for each series shown, and under them the first one's score.
const chart = byId("chart");
const MOST_PANELS = 8, MOST_MARKED = 150, SCORE_HEIGHT = 80;
const view = { series: [], range: null, incident: null };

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

// The line of one column, with a dot for each point that has no neighbour to be joined to.
function lineLayers(series, column, range, pixels, describe) {
  const points = visiblePoints(series, column, range, pixels), pick = (name) => points.map((at) => series[name][at]);
  const x = pick("x"), y = pick(column), dense = points.length > 1.5 * pixels;
  const alone = y.map((own, at) => (Number.isFinite(y[at - 1]) || Number.isFinite(y[at + 1]) ? NaN : own));
  const told = (at) => [moment(series, x[at]), ...describe(rowAt(series, points[at]))];
  const layers = [{ name: column, shape: "line", x, y, dense, describe: told }, { name: column, shape: "dots", x, y: alone }];
  return { x, dense, pick, layers };
}

function shadeLayers({ warmup }, incidents) {
  const shade = (name, own) => ({ name, shape: "spans", spans: own.map(({ onset, end }) => [onset, end]) });
  return [
    { name: "unscored", shape: "spans", spans: warmup.length ? [warmup] : [] },
    shade("incident", incidents.filter((each) => each !== view.incident)),
    shade("chosen", view.incident ? [view.incident] : []),
  ];
}

function peakLayer(series, incidents) {
  const describe = (at) => {
    const each = incidents[at];
    return [`${each.level} incident, worst at`, moment(series, each.peak), ...describeRow(each, series), each.reason];
  };
  return { name: "peak", shape: "dots", x: incidents.map(({ peak }) => peak), y: incidents.map(({ value }) => value), describe };
}

function valuePanel(series, range, pixels, incidents) {
  const { x, dense, pick, layers } = lineLayers(series, "value", range, pixels, (row) => describeRow(row, series));
  const [value, expected, low, high] = ["value", "expected", "low", "high"].map(pick);
  return {
    title: series.name,
    height: view.series.length > 1 ? 150 : Math.min(290, 0.6 * pixels),
    range: valueRange([...value, ...expected], [...low, ...high]),
    layers: [
      ...shadeLayers(series, incidents),
      { name: "usual", shape: "band", x, low, high, dense },
      { name: "expected", shape: "line", x, y: expected, dense },
      ...layers,
      peakLayer(series, incidents.filter((incident) => incident.series[0] === series)),
    ],
  };
}

function scorePanel(series, range, pixels, incidents) {
  const describe = ({ score, threshold }) => [`score ${score.toFixed(3)}`, `threshold ${threshold.toFixed(3)}`];
  const { x, pick, layers } = lineLayers(series, "score", range, pixels, describe);
  return {
    title: view.series.some(({ group }) => group !== series.group) ? `score of ${series.name}` : "score",
    height: SCORE_HEIGHT,
    range: [-0.02, 1.05],
    layers: [...shadeLayers(series, incidents), ...layers, { name: "threshold", shape: "steps", x, y: pick("threshold") }],
  };
}

function drawChart() {
  const range = shownRange(), [first] = view.series, pixels = chart.clientWidth;
  const inView = (series) => incidentsBeside(series).filter(({ onset, end }) => end >= range[0] && onset <= range[1]);
  const marked = (series) => inView(series).filter((incident, at) => at < MOST_MARKED || incident === view.incident);
  byId("crowded").hidden = view.series.every((series) => inView(series).length <= MOST_MARKED);
  byId("warmup").hidden = !(first.warmup[1] > range[0]);
  drawPanels(chart, {
    range,
    axis: data.timed ? (...shown) => timeAxis(first, ...shown) : rowAxis,
    panels: [
      ...view.series.map((series) => valuePanel(series, range, pixels, marked(series))),
      scorePanel(first, range, pixels, marked(first)),
    ],
    onZoom: zoomTo,
  });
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
