// A card with a small chart for each series, all on one span of time.
const CARDS_A_PAGE = 60, CARD_PIXELS = 200;
const wholeSpan = [Math.min(...allSeries.map(({ span }) => span[0])), Math.max(...allSeries.map(({ span }) => span[1]))];

function smallChart(series) {
  const points = visiblePoints(series, "value", wholeSpan, CARD_PIXELS);
  const [x, y] = ["x", "value"].map((column) => points.map((at) => series[column][at]));
  const shade = { name: "incident", shape: "spans", spans: series.incidents.map(({ onset, end }) => [onset, end]) };
  return picture([shade, { name: "value", shape: "line", x, y, dense: true }], wholeSpan, valueRange(y, []));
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
