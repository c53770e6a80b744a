// What the pages' Plotly charts share: the theme, the band, and a chart that lets a finger scroll the page.
const byId = (id) => document.getElementById(id);
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const scrollsByTouch = matchMedia("(pointer: coarse), (max-width: 600px)");
const CHART_OPTIONS = { responsive: true, displayModeBar: false, showTips: false, doubleClick: "autosize" };

function onLookChange(redraw) {
  for (const query of [matchMedia("(prefers-color-scheme: dark)"), scrollsByTouch]) query.addEventListener("change", redraw);
}

async function inflate(base64) {
  const text = atob(base64), bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();
}

const themedLayout = () => ({
  paper_bgcolor: colour("paper"),
  plot_bgcolor: colour("paper"),
  font: { family: "system-ui, sans-serif", color: colour("muted") },
  hoverlabel: { align: "left", bgcolor: colour("panel"), bordercolor: colour("rule"), font: { color: colour("ink") } },
  dragmode: scrollsByTouch.matches ? false : "zoom",
  margin: { l: 30, r: 12, t: 24, b: 30 },
  showlegend: false,
});

const themedAxis = (more) => ({
  gridcolor: colour("grid"), zeroline: false, automargin: true, fixedrange: scrollsByTouch.matches, ...more,
});

// Plotly's "1.2B" would hide the digits that tell large values apart.
function valueAxis(range, more) {
  const size = Math.max(...range.map(Math.abs)), plain = size < 1e15 && size > 1e-4;
  return themedAxis({ range, fixedrange: true, exponentformat: plain ? "none" : "e", separatethousands: true, ...more });
}

// The values and what was expected, with as much of the band as does not flatten them.
function valueRange(values, band) {
  const ends = (numbers) => numbers.filter(Number.isFinite).reduce(
    ([low, high], each) => [Math.min(low, each), Math.max(high, each)], [Infinity, -Infinity]);
  const [least, most] = ends(values), [lowest, highest] = ends(band);
  if (least > most) return [0, 1];
  const span = most - least || Math.max(highest - lowest, 0) || Math.abs(most) / 10 || 1;
  const reach = (beyond) => span * (0.06 + Math.max(0, Math.min(0.4, beyond / span)));
  return [least - reach(least - lowest), most + reach(highest - most)];
}

// One closed outline for each stretch in which the band is known.
function bandTrace(x, low, high) {
  const outline = { x: [], y: [] };
  for (let start = 0, at = 0; at <= x.length; at++) {
    if (Number.isFinite(low[at]) && Number.isFinite(high[at])) continue;
    if (at > start) {
      for (let row = start; row < at; row++) outline.x.push(x[row]), outline.y.push(high[row]);
      for (let row = at - 1; row >= start; row--) outline.x.push(x[row]), outline.y.push(low[row]);
      outline.x.push(null), outline.y.push(null);
    }
    start = at + 1;
  }
  return { ...outline, name: "usual range", mode: "lines", fill: "toself", fillcolor: colour("band"), line: { width: 0 }, hoverinfo: "skip" };
}

const thresholdTrace = (x, y) => ({
  x, y, name: "threshold", mode: "lines", hoverinfo: "skip", line: { color: colour("red"), width: 1, dash: "dot", shape: "hv" },
});

const shading = (x0, x1, name, text = "") => ({
  type: "rect", name, x0, x1, yref: "paper", y0: 0, y1: 1, layer: "below", fillcolor: colour(name), line: { width: 0 },
  label: { text, textposition: "top left", font: { size: 11, color: colour("muted") } },
});
