// Numbers and times as text. The axis runs in UTC, so it never doubles back; its labels follow the series' own clock.
const SECOND = 1000, MINUTE = 60 * SECOND, HOUR = 60 * MINUTE, DAY = 24 * HOUR, MONTH = 30.44 * DAY;
const TICK_STEPS = [
  [1, [1, 2, 5, 10, 20, 50, 100, 200, 500]], [SECOND, [1, 2, 5, 15, 30]], [MINUTE, [1, 2, 5, 15, 30]],
  [HOUR, [1, 2, 3, 6, 12]], [DAY, [1, 2, 3, 7, 14]], [MONTH, [1, 2, 3, 6, 12, 24, 60, 120, 600, 2400]],
].flatMap(([unit, counts]) => counts.map((count) => unit * count));
const A_MONDAY = 4 * DAY;

const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

// A row's value, expected value and usual range. `series` gives the scale where there is no band.
function figures({ value, expected, low, high }, series) {
  const spread = () => (series.spread ??= valueRange([...series.value], []).reduce((least, most) => most - least) / 10);
  const scale = high - low || Math.abs(value - expected) || spread();
  return {
    value: figure(value, scale, 6),
    expected: figure(expected, scale),
    usual: Number.isFinite(low + high) ? `${figure(low, scale)} to ${figure(high, scale)}` : "",
  };
}

const offsetAt = ({ clock }, x) => (clock.findLast(([since]) => since <= x) ?? clock[0])[1];
const isoText = (local) => new Date(Math.round(local)).toISOString().slice(0, -1).replace("T", " ");
const clockText = (local) => isoText(local).replace(/(:00)?\.000$/, "");
const offsetText = (offset) => (offset ? `UTC${offset < 0 ? "-" : "+"}${isoText(Math.abs(offset)).slice(11, 16)}` : "UTC");
const zoneAt = (series, x) => (data.zoned ? offsetText(offsetAt(series, x)) : "");
const localTime = (series, x) => (data.timed ? clockText(x + offsetAt(series, x)) : `row ${whole(x)}`);
const moment = (series, x) => `${localTime(series, x)} ${zoneAt(series, x)}`.trim();

function lengthText(length) {
  if (!data.timed) return counted(length + 1, "row");
  if (!length) return "1 row";
  const units = [[DAY, "days"], [HOUR, "h"], [MINUTE, "min"], [SECOND, "s"]];
  const [size, name] = units.find(([size]) => length >= 2 * size) ?? [1, "ms"];
  return `${Number((length / size).toFixed(1))} ${name}`;
}

// Round times on the local clock, from `from` up to but not including `to`.
function roundTimes(from, to, step) {
  const months = Math.round(step / MONTH), date = new Date(from), times = [];
  const nth = months ? (n) => Date.UTC(1970, n * months) : (n) => A_MONDAY + n * step;
  const first = months ? ((date.getUTCFullYear() - 1970) * 12 + date.getUTCMonth()) / months : (from - A_MONDAY) / step;
  for (let n = Math.floor(first); nth(n) < to; n++) if (nth(n) >= from) times.push(nth(n));
  return times;
}

function timeAxis(series, [from, to], mostTicks) {
  const step = TICK_STEPS.find((step) => (to - from) / step <= mostTicks) ?? TICK_STEPS.at(-1);
  const edges = [from, ...series.clock.slice(1).map(([since]) => since).filter((since) => from < since && since < to), to];
  const ticks = [], zones = new Set();
  let above;
  edges.slice(0, -1).forEach((start, at) => {
    const offset = offsetAt(series, start);
    zones.add(offsetText(offset));
    for (const local of roundTimes(start + offset, edges[at + 1] + offset, step)) {
      const [weekday, day, month, year] = new Date(local).toUTCString().replace(",", "").split(" ");
      const date = `${Number(day)} ${month}`;
      const [label, context] =
        step >= MONTH ? [month, year] : step >= DAY ? [`${weekday} ${date}`, year] : [clockText(local).slice(11), `${date} ${year}`];
      ticks.push([local - offset, context === above ? label : `${label}\n${(above = context)}`]);
    }
  });
  const offsets = [...zones].join(" and ");
  const zone = data.timezone && data.timezone !== offsets ? `${data.timezone} (${offsets})` : offsets;
  return { ticks, title: data.zoned ? zone : "time as in the input, which gives no zone" };
}
