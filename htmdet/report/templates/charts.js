// Panels of lines over one shared axis, as SVG that the style sheet colours and stretches.
// A charting library would be most of the page's size, and of the time that it takes to open.
const byId = (id) => document.getElementById(id);
const whole = (count) => count.toLocaleString("en-US");
const numberFormats = {};
const SQUARE = 1000, LEAST_DRAG = 6, DOT_REACH = 12, TICK_ROOM = { across: 110, up: 45 };

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

async function inflate(base64) {
  const text = atob(base64), bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();
}

// With enough digits to show a difference of `scale`.
function figure(number, scale, leastDigits = 3) {
  if (!Number.isFinite(number)) return "";
  const power = Math.floor(Math.log10(Math.abs(number) || 1)), plain = power > -7 && power < 15;
  const needed = scale > 0 ? power - Math.floor(Math.log10(scale)) + 3 : 0;
  const digits = Math.min(17, Math.max(leastDigits, needed, plain ? power + 1 : 0));
  if (!plain) return number.toExponential(digits - 1);
  return (numberFormats[digits] ??= new Intl.NumberFormat("en-US", { maximumSignificantDigits: digits })).format(number);
}

// At most `most` steps of 1, 2 or 5 times a power of ten, each as [place, label].
function roundTicks([from, to], most, leastStep = 0) {
  const wanted = Math.max((to - from) / most, leastStep), unit = 10 ** Math.floor(Math.log10(wanted));
  const step = unit * [1, 2, 5, 10].find((times) => unit * times >= wanted), first = Math.ceil(from / step);
  const places = Array.from({ length: Math.floor(to / step) - first + 1 }, (_, at) => (first + at) * step + 0);
  return places.map((place) => [place, figure(place, 100 * step, 1)]);
}

const rowAxis = (range, most) => ({ title: "row", ticks: roundTicks(range, most, 1) });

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

const shareOf = ([from, to], place) => (place - from) / (to - from || 1);
const percent = (share) => `${100 * share}%`;

// The runs of points for which `known` holds, as lists of their places.
function stretches(x, known) {
  const found = [];
  x.forEach((_, at) => known(at) && (at && known(at - 1) ? found.at(-1).push(at) : found.push([at])));
  return found;
}

// Each gives a layer's path. A line or band breaks wherever a number is missing.
const SHAPES = {
  line: ({ x, y }, point) =>
    stretches(x, (at) => Number.isFinite(y[at])).map((run) => `M${run.map((at) => point(x[at], y[at]))}h0`),
  steps: ({ x, y }, point) =>
    stretches(x, (at) => Number.isFinite(y[at])).map((run) => {
      const changes = run.filter((at, nth) => !nth || at === run.at(-1) || y[at] !== y[at - 1]);
      return `M${changes.map((at, nth) => [point(x[at], y[nth ? at - 1 : at]), point(x[at], y[at])])}`;
    }),
  band: ({ x, low, high }, point) =>
    stretches(x, (at) => Number.isFinite(low[at]) && Number.isFinite(high[at])).map((run) =>
      `M${run.map((at) => point(x[at], high[at]))} ${run.reverse().map((at) => point(x[at], low[at]))}Z`),
  dots: ({ x, y }, point) => x.map((_, at) => (Number.isFinite(y[at]) ? `M${point(x[at], y[at])}h0` : "")),
  spans: ({ spans }, point) => spans.map(([from, to]) =>
    `M${[point(from, Infinity), point(from, -Infinity), point(to, -Infinity), point(to, Infinity)]}Z`),
  rules: ({ y }, point) => y.map((height) => `M${point(-Infinity, height)} ${point(Infinity, height)}`),
};

// A layer has a `name`, which is its class in the style sheet, a `shape`, and the numbers that the shape takes.
function picture(layers, across, up) {
  const placed = (share) => (SQUARE * Math.max(-20, Math.min(20, share))).toFixed(1);
  const point = (x, y) => `${placed(shareOf(across, x))} ${placed(1 - shareOf(up, y))}`;
  const paths = layers.map((layer) =>
    `<path class="${layer.name} ${layer.shape} ${layer.dense ? "dense" : ""}" d="${SHAPES[layer.shape](layer, point).join("")}"/>`);
  const innerHTML = `<svg viewBox="0 0 ${SQUARE} ${SQUARE}" preserveAspectRatio="none" aria-hidden="true">${paths.join("")}</svg>`;
  return element("template", { innerHTML }).content;
}

// Of the layers that can `describe` a point, the point nearest to the pointer. Dots reach furthest.
function nearestPoint(plot, { layers, range }, across, { clientX, clientY }) {
  const box = plot.getBoundingClientRect();
  let best;
  for (const layer of layers.filter(({ describe }) => describe)) {
    layer.x.forEach((x, at) => {
      const left = shareOf(across, x), top = 1 - shareOf(range, layer.y[at]);
      const [dx, dy] = [box.left + left * box.width - clientX, box.top + top * box.height - clientY];
      const distance = layer.shape === "dots" ? Math.hypot(dx, dy) - DOT_REACH : Math.hypot(dx, dy / 8);
      if (Number.isFinite(layer.y[at]) && left >= 0 && left <= 1 && !(best?.distance <= distance)) best = { layer, at, x, left, top, distance };
    });
  }
  return best;
}

// A mouse drags to zoom. A finger scrolls the page, and taps to read a point.
function listen(plot, panel, { range, onZoom, onPick }) {
  const [mark, tip, dragged] = ["mark", "tip", "dragged"].map((className) => element("div", { className, hidden: true }));
  const share = ({ clientX }) => Math.max(0, Math.min(1, (clientX - plot.getBoundingClientRect().left) / plot.clientWidth));
  let start;
  const describe = (event) => {
    const found = nearestPoint(plot, panel, range, event);
    if ((mark.hidden = tip.hidden = !found)) return;
    tip.textContent = found.layer.describe(found.at).join("\n");
    Object.assign(mark.style, { left: percent(found.left), top: percent(found.top) });
    const beside = found.left * plot.clientWidth + (found.left < 0.5 ? DOT_REACH : -DOT_REACH - tip.offsetWidth);
    tip.style.left = `${Math.min(Math.max(beside, 0), plot.clientWidth - tip.offsetWidth)}px`;
    tip.style.top = `${found.top * plot.clientHeight + (found.top < 0.5 ? DOT_REACH : -DOT_REACH - tip.offsetHeight)}px`;
    return found;
  };
  plot.onpointerdown = (event) => {
    if (!onZoom || event.pointerType === "touch" || event.button) return;
    start = share(event);
    plot.setPointerCapture(event.pointerId);
  };
  plot.onpointermove = (event) => {
    if (event.pointerType !== "touch") describe(event);
    if ((dragged.hidden = start === undefined)) return;
    Object.assign(dragged.style, { left: percent(Math.min(start, share(event))), width: percent(Math.abs(share(event) - start)) });
  };
  plot.onpointerup = (event) => {
    const ends = [start ?? share(event), share(event)].sort((a, b) => a - b), found = describe(event);
    start = undefined;
    if ((ends[1] - ends[0]) * plot.clientWidth >= LEAST_DRAG) onZoom(ends.map((end) => range[0] + end * (range[1] - range[0])));
    else if (found) onPick?.(found.x);
  };
  plot.onpointerleave = ({ pointerType }) => pointerType === "touch" || (mark.hidden = tip.hidden = true);
  plot.onblur = () => (mark.hidden = tip.hidden = true);
  plot.ondblclick = () => onZoom?.(null);
  plot.append(dragged, mark, tip);
}

// `chart` has the `range` shown, its `axis`, `panels`, and perhaps `onZoom` and `onPick`.
// A panel has a `title`, a `height` in pixels, a `range`, `layers`, and perhaps its own `ticks`.
function drawPanels(holder, chart) {
  const { title, ticks } = chart.axis(chart.range, Math.max(3, holder.clientWidth / TICK_ROOM.across));
  const label = (text, style) => element("span", { style }, text);
  const rows = chart.panels.flatMap((panel) => {
    const levels = panel.ticks ?? roundTicks(panel.range, Math.max(panel.height / TICK_ROOM.up, 4));
    const grid = [
      { name: "grid", shape: "rules", y: levels.map(([y]) => y) },
      { name: "grid", shape: "spans", spans: ticks.map(([x]) => [x, x]) },
    ];
    const plot = element("div", { className: "plot", tabIndex: -1 }, picture([...grid, ...panel.layers], chart.range, panel.range));
    listen(plot, panel, chart);
    const scale = element("div", { className: "scale", style: `height: ${panel.height}px` },
      ...levels.map(([y, text]) => label(text, `top: ${percent(1 - shareOf(panel.range, y))}`)));
    return [element("b", { className: "title" }, panel.title), scale, plot];
  });
  const axis = element("div", { className: "axis" }, ...ticks.map(([x, text]) => label(text, `--at: ${percent(shareOf(chart.range, x))}`)));
  holder.replaceChildren(...rows, axis, element("small", { className: "unit" }, title));
  holder.drawn = chart;
}
