// A card with a small chart for each series, all on one span of time.
const CARDS_A_PAGE = 60, CARD_PIXELS = 200;
const wholeSpan = [Math.min(...allSeries.map(({ span }) => span[0])), Math.max(...allSeries.map(({ span }) => span[1]))];

function smallChart(series) {
  const points = visiblePoints(series, "value", wholeSpan, CARD_PIXELS);
  const [low, high] = valueRange(points.map((at) => series.value[at]), []);
  const across = (x) => (100 * Math.min(1, Math.max(0, (x - wholeSpan[0]) / (wholeSpan[1] - wholeSpan[0] || 1)))).toFixed(2);
  let drawing = false;
  const line = points.map((at) => {
    const joined = drawing, place = `${across(series.x[at])} ${((100 * (high - series.value[at])) / (high - low)).toFixed(1)}`;
    drawing = Number.isFinite(series.value[at]);
    return !drawing ? "" : joined ? `L${place}` : `M${place}h0`;
  });
  const shaded = series.incidents.map(({ onset, end }) => `M${across(onset)} 0V100H${across(end)}V0Z`);
  const holder = element("template", {
    innerHTML: `<svg viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden="true">
      <path class="incident" d="${shaded.join("")}"/><path class="value" d="${line.join("")}"/></svg>`,
  });
  return holder.content;
}

function card(series) {
  const [worst] = series.incidents;
  const verdict = worst ? [badge(worst), ` ${counted(series.incidents.length, "incident")}`] : ["no incident"];
  const onclick = () => openChart({ series: [series], range: null, incident: null });
  return element("button", { className: "card", title: series.name, onclick },
    element("b", {}, series.name), smallChart(series), element("small", {}, ...verdict));
}

function listSeries() {
  const wanted = byId("find-series").value.trim().toLowerCase();
  const found = allSeries.filter(({ name }) => name.toLowerCase().includes(wanted));
  showPages(byId("cards"), byId("more-series"), found, CARDS_A_PAGE, card);
}
