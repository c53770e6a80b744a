// Moves between the overview and the large chart.
function show(change) {
  Object.assign(view, change);
  const { series: shown, incident } = view;
  byId("overview").hidden = shown.length > 0;
  byId("detail").hidden = !shown.length;
  byId("own").hidden = !shown.length || allSeries.length < 2;
  if (byId("only-shown").checked) listIncidents();
  for (const row of byId("rows").children) row.ariaCurrent = String(row.incident === incident);
  if (!shown.length) return;

  byId("series").value = shown[0].place;
  Object.assign(byId("compare"), { selectedIndex: 0, disabled: shown.length >= MOST_PANELS });
  byId("compared").replaceChildren(...shown.slice(1).map((series) => {
    const onclick = () => show({ series: shown.filter((other) => other !== series) });
    return element("button", { title: "Take this series out of the chart", onclick }, `${series.name} ×`);
  }));
  byId("thinned").hidden = !shown.some(({ thinned }) => thinned);
  const banded = shown.some(({ expected }) => expected.some(Number.isFinite));
  for (const key of document.querySelectorAll("[data-band]")) key.hidden = !banded;
  const [blamed] = incident?.series ?? [];
  byId("chosen").replaceChildren(...(incident ? [badge(incident), ` ${blamed.name}, ${moment(blamed, incident.peak)}: ${incident.reason}`] : []));
  drawChart();
}

// Leaving the overview adds a step to the history, so that the browser's Back returns to it.
function openChart(change) {
  if (!view.series.length) history.pushState("chart", "");
  show(change);
  byId("detail").scrollIntoView({ block: "nearest" });
}

const showOverview = () => show({ series: [], range: null, incident: null });
const seriesOptions = () => allSeries.map(({ name, place }) => new Option(name, place));
byId("series").append(...seriesOptions());
byId("compare").append(new Option("Add a series…", ""), ...seriesOptions());
byId("series").onchange = ({ target }) => show({ series: [allSeries[target.value]] });
byId("compare").onchange = ({ target }) => show({ series: [...new Set([...view.series, allSeries[target.value]])] });
byId("back").onclick = () => (history.state === "chart" ? history.back() : showOverview());
byId("all").onclick = () => zoomTo(null);
byId("earlier").onclick = () => zoomBy(-0.5, 1);
byId("later").onclick = () => zoomBy(0.5, 1);
byId("closer").onclick = () => zoomBy(0, 0.4);
byId("wider").onclick = () => zoomBy(0, 2.5);
byId("find-series").oninput = listSeries;
addEventListener("resize", () => view.series.length && drawChart());

sortBy(HEADINGS[0]);
if (allSeries.length > 1) {
  listSeries();
  showOverview();
  addEventListener("popstate", showOverview);
} else if (allSeries.length) {
  show({ series: allSeries });
}
document.body.dataset.ready = "";
