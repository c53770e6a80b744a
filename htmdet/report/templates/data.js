// The report's data. Series and incidents come worst first.
const data = JSON.parse(byId("data").textContent);
const { series: allSeries, incidents: allIncidents } = data;

{
  const planes = new Uint8Array(await inflate(data.points)), bytes = new Uint8Array(planes.length);
  const count = planes.length / 8;
  for (let plane = 0; plane < 8; plane++) {
    for (let at = 0; at < count; at++) bytes[8 * at + plane] = planes[plane * count + at];
  }
  const numbers = new Float64Array(bytes.buffer);
  let start = 0;
  for (const column of data.columns) {
    for (const series of allSeries) series[column] = numbers.subarray(start, (start += series.count));
  }
}

allSeries.forEach((series, place) => Object.assign(series, { place, incidents: [] }));
allIncidents.forEach((incident, place) => {
  Object.assign(incident, { place, series: incident.series.map((at) => allSeries[at]) });
  for (const series of incident.series) series.incidents.push(incident);
});

// The first point at or after x.
function pointAt(series, x) {
  let low = 0, high = series.count;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (series.x[middle] < x) low = middle + 1;
    else high = middle;
  }
  return low;
}

// The points that draw `column` at this width: each pixel's lowest and highest, and a hole as wide as a pixel.
function visiblePoints(series, column, [from, to], pixels) {
  const { x, [column]: y } = series, pixel = (to - from) / pixels, points = [];
  const first = Math.max(pointAt(series, from) - 1, 0), stop = Math.min(pointAt(series, to) + 1, series.count);
  if (stop - first <= 2 * pixels) return Array.from({ length: stop - first }, (_, at) => first + at);
  let start, low, high, last, hole;
  const close = (...more) => {
    if (start !== undefined) points.push(...new Set([Math.min(low, high), Math.max(low, high), ...more]));
  };
  for (let at = first; at < stop; at++) {
    if (Number.isNaN(y[at])) {
      hole = at;
      continue;
    }
    const broken = hole > last && x[at] - x[last] >= pixel;
    if (broken || start === undefined || x[at] - x[start] >= pixel) {
      close(...(broken ? [last, hole] : []));
      if (broken) points.push(at);
      start = low = high = at;
    }
    if (y[at] < y[low]) low = at;
    if (y[at] > y[high]) high = at;
    last = at;
  }
  close(last);
  return points;
}

const badge = ({ level }) => element("span", { className: `level ${level}` }, level);

// Fills `parent` a page at a time, as the button asks for more.
function showPages(parent, button, items, pageSize, make) {
  parent.replaceChildren();
  button.onclick = () => {
    parent.append(...items.slice(parent.children.length, parent.children.length + pageSize).map(make));
    const left = items.length - parent.children.length;
    Object.assign(button, { hidden: !left, textContent: `Show more (${whole(left)} left)` });
  };
  button.onclick();
}
