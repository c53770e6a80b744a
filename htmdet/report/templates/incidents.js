// The table of incidents, which sorts and filters. From "Worst at" on, a row describes that one moment.
const ROWS_A_PAGE = 100, LEVELS = ["critical", "major", "minor"];
const names = (incident) => incident.series.map(({ name }) => name).join(", ");
const fewNames = ({ series }) => names({ series: series.slice(0, MOST_PANELS) }) + (series.length > MOST_PANELS ? ` and ${series.length - MOST_PANELS} more` : "");
const timeCell = ({ series: [series] }, x) => [localTime(series, x), " ", element("small", {}, zoneAt(series, x))];
const figuresOf = (incident) => figures(incident, incident.series[0]);
const endingOf = ({ ending }) => (ending === "recovered" ? "" : ending || "still open");
const NO_BAND = allIncidents.every(({ expected }) => expected === undefined);

const HEADINGS = [
  { id: "severity", title: "Severity", by: ({ place }) => -place, falling: true, cell: (each) => [badge(each)] },
  allSeries.length > 1 && { id: "series", title: "Series", by: names, cell: (each) => [fewNames(each)] },
  { id: "start", title: "Began", by: ({ onset }) => onset, cell: (each) => timeCell(each, each.onset) },
  {
    id: "length", title: "Lasted", by: ({ onset, end }) => end - onset, falling: true,
    cell: (each) => [lengthText(Math.abs(each.end - each.onset)), element("div", {}, element("small", {}, endingOf(each)))],
  },
  { id: "peak", title: "Worst at", by: ({ peak }) => peak, cell: (each) => timeCell(each, each.peak) },
  { id: "value", title: "Value", by: ({ value }) => value, falling: true, cell: (each) => [figuresOf(each).value || "missing"] },
  !NO_BAND && {
    id: "expected", title: "Expected", by: ({ expected }) => expected, falling: true,
    cell: (each) => [figuresOf(each).expected, element("div", {}, element("small", {}, figuresOf(each).usual))],
  },
  { id: "score", title: "Score", by: ({ score }) => score, falling: true, cell: ({ score }) => [score.toFixed(2)] },
  { id: "reason", title: "Reason", by: ({ reason }) => reason, cell: ({ reason }) => [reason] },
].filter(Boolean);
const order = {};
const alphabet = new Intl.Collator("en", { numeric: true });

function incidentRow(incident) {
  const cells = HEADINGS.map(({ id, title, cell }) => {
    const made = element("td", { className: id }, ...cell(incident));
    made.dataset.label = title;
    return made;
  });
  const onclick = () => openChart({ series: incident.series.slice(0, MOST_PANELS), range: rangeAround(incident), incident });
  const onkeydown = ({ key }) => key === "Enter" && onclick();
  return element("tr", { tabIndex: 0, incident, ariaCurrent: String(incident === view.incident), onclick, onkeydown }, ...cells);
}

function listIncidents() {
  const words = byId("filter").value.toLowerCase().split(/\s+/).filter(Boolean), least = LEVELS.indexOf(byId("least").value);
  const onlyShown = byId("only-shown").checked && view.series.length;
  const searched = (each) => (each.searched ??= [names(each), each.reason, each.level, endingOf(each), moment(each.series[0], each.onset)].join(" ").toLowerCase());
  const found = allIncidents.filter((each) =>
    LEVELS.indexOf(each.level) <= least && words.every((word) => searched(each).includes(word))
    && (!onlyShown || each.series.some((series) => view.series.includes(series))));
  const compare = (a = -Infinity, b = -Infinity) => (typeof a === "string" ? alphabet.compare(a, b) : (a > b) - (a < b));
  found.sort((a, b) => compare(order.heading.by(a), order.heading.by(b)) * (order.falling ? -1 : 1));
  byId("matches").textContent = found.length < allIncidents.length ? `${whole(found.length)} of ${whole(allIncidents.length)}` : "";
  showPages(byId("rows"), byId("more-incidents"), found, ROWS_A_PAGE, incidentRow);
}

function sortBy(heading, falling = heading.falling) {
  Object.assign(order, { heading, falling });
  byId("order").value = heading.id;
  byId("headings").querySelectorAll("th").forEach((th, at) => {
    th.ariaSort = HEADINGS[at] !== heading ? null : falling ? "descending" : "ascending";
  });
  listIncidents();
}

for (const heading of HEADINGS) {
  const onclick = () => sortBy(heading, order.heading === heading ? !order.falling : heading.falling);
  byId("headings").append(element("th", {}, element("button", { onclick }, heading.title)));
  byId("order").add(new Option(`Sort: ${heading.title}`, heading.id));
}
byId("order").onchange = ({ target }) => sortBy(HEADINGS[target.selectedIndex]);
byId("filter").oninput = byId("least").onchange = byId("only-shown").onchange = listIncidents;
