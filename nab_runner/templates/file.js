const REACH = 60;
const [series, columns, chosen] = ["series", "columns", "row"].map(byId);
const codes = new Uint16Array(await inflate(trace.columns));
const lastWithColumns = trace.first + trace.starts.length - 2;
let zoom = null;

const shades = (row) => [
  { name: "unscored", shape: "spans", spans: [[-0.5, trace.unscored - 0.5]] },
  { name: "window", shape: "spans", spans: trace.windows.map(([from, to]) => [from - 0.5, to + 0.5]) },
  { name: "row", shape: "spans", spans: [[row, row]] },
];

function drawSeries(row) {
  const range = zoom ?? [0, trace.values.length];
  const x = trace.values.map((_, at) => at).slice(Math.floor(range[0]), Math.ceil(range[1]) + 1);
  const pick = (numbers) => x.map((at) => numbers[at]), dense = x.length > series.clientWidth;
  const [values, low, high] = [trace.values, trace.low, trace.high].map(pick);
  const line = (name, y) => ({
    name, shape: "line", x, y, dense, describe: (at) => [`row ${whole(x[at])}`, trace.times[x[at]], `${name} ${y[at]}`],
  });
  const alarms = { name: "peak", shape: "dots", x: trace.alarms, y: trace.alarms.map((at) => trace.values[at]) };
  const threshold = { name: "threshold", shape: "steps", x, y: pick(trace.thresholds) };
  drawPanels(series, {
    range, axis: rowAxis, onPick: show,
    onZoom: (wanted) => ((zoom = wanted), drawSeries(row)),
    panels: [
      {
        title: "value", height: 230, range: valueRange(values, [...low, ...high]),
        layers: [...shades(row), { name: "usual", shape: "band", x, low, high, dense }, line("value", values), alarms],
      },
      { title: "score", height: 100, range: [-0.02, 1.05], layers: [...shades(row), line("score", pick(trace.scores)), threshold] },
    ],
  });
}

function drawColumns(row) {
  const from = Math.max(trace.first, row - REACH), to = Math.min(lastWithColumns, row + REACH), lines = new Map();
  const dots = ["predicted", "bursting"].map((name) => {
    const x = [], numbers = [];
    return { name, shape: "dots", x, y: [], numbers, describe: (at) => [`row ${whole(x[at])}, column ${numbers[at]}: ${name}`] };
  });
  for (let at = from; at <= to; at++) {
    for (const code of codes.subarray(trace.starts[at - trace.first], trace.starts[at - trace.first + 1])) {
      const column = code % trace.bursting, dot = dots[Number(code >= trace.bursting)];
      if (!lines.has(column)) lines.set(column, lines.size);
      dot.x.push(at), dot.y.push(lines.get(column)), dot.numbers.push(column);
    }
  }
  const panel = { title: "columns", height: 420, range: [-1, lines.size], ticks: [], layers: [...shades(row), ...dots] };
  drawPanels(columns, { range: [from - 1, to + 1], axis: rowAxis, panels: [panel] });
}

function show(wanted) {
  const row = (chosen.value = Math.max(trace.first, Math.min(lastWithColumns, Math.round(wanted) || 0)));
  drawSeries(row);
  drawColumns(row);
}

show(trace.row);
chosen.onchange = () => show(chosen.value);
document.body.dataset.ready = "";
