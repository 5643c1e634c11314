// The time axis of a chart: a timeline's buckets, joined into periods, in the viewer's time zone.

import { UNITS } from "../format.js";

const FEWEST_PERIODS = 16;
const MOST_PERIODS = 60;
const MOST_TICKS = 4;

const { minute, hour, day } = UNITS;
const TICK_SECONDS = [
  ...[1, 2, 5, 10, 15, 30].flatMap((each) => [each, each * minute]),
  ...[1, 2, 3, 6, 12].map((each) => each * hour),
  ...[1, 2, 4, 7, 14, 30, 60, 120, 365].map((each) => each * day),
].sort((a, b) => a - b);

const clock = { hour: "numeric", minute: "2-digit" };
const date = { month: "short", day: "numeric" };
const formatter = (options) => new Intl.DateTimeFormat(undefined, options);

export class Periods {
  /** About as many periods as `wanted`, within reason. */
  constructor(timeline, wanted) {
    this.buckets = timeline.others.decisions.length;
    this.joined = Math.ceil(this.buckets / Math.min(Math.max(wanted, FEWEST_PERIODS), MOST_PERIODS));
    this.length = Math.ceil(this.buckets / this.joined);
    this.seconds = this.joined * timeline.bucket_seconds;
    this.start = Date.parse(timeline.start);
    this.span = 1000 * this.seconds * this.length;
  }

  /** A value for each period, from one for each bucket. */
  sums(values) {
    const sums = Array(this.length).fill(0);
    values.forEach((value, at) => (sums[Math.floor(at / this.joined)] += value));
    return sums;
  }

  place(time) {
    return (time - this.start) / this.span;
  }

  middle(at) {
    return (at + 0.5) / this.length;
  }

  /** The outline that is level within each period, at these heights. */
  steps(heights) {
    return heights.flatMap((height, at) => [at, at + 1].map((edge) => [edge / this.length, height]));
  }

  /** For each period, its times and then the lines that `linesAt` gives. */
  readings(linesAt) {
    const times = formatter({ ...date, ...clock, second: this.seconds % minute ? "2-digit" : undefined });
    const edge = (at) => this.start + 1000 * this.seconds * at;
    return Array.from({ length: this.length }, (_, at) =>
      [times.formatRange(edge(at), edge(at + 1)), ...linesAt(at)].join("\n"),
    );
  }

  /** At round times of the viewer's clock. */
  ticks() {
    const rough = this.span / 1000 / MOST_TICKS;
    const seconds = TICK_SECONDS.find((each) => each >= rough) ?? Math.ceil(rough / day) * day;
    const step = 1000 * seconds;
    const offset = (time) => 60_000 * new Date(time).getTimezoneOffset();
    const first = Math.ceil((this.start - offset(this.start)) / step);
    return Array.from({ length: MOST_TICKS + 1 }, (_, at) => (first + at) * step)
      .map((local) => local + offset(local + offset(local)))
      .map((time) => ({ at: this.place(time), text: tickText(new Date(time), seconds) }))
      .filter(({ at }) => at >= 0 && at < 0.92);
  }
}

function tickText(time, seconds) {
  if (seconds >= 60 * day) return formatter({ month: "short", year: "numeric" }).format(time);
  if (seconds < minute) return formatter({ ...clock, second: "2-digit", hourCycle: "h23" }).format(time);
  const midnight = time.getHours() === 0 && time.getMinutes() === 0;
  return formatter(midnight || seconds >= day ? date : clock).format(time);
}
