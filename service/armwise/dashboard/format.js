// Numbers, lengths of time and arm ids as people read them, in the viewer's locale.

const formatter = (options) => new Intl.NumberFormat(undefined, options).format;

const threeDigits = { minimumSignificantDigits: 3, maximumSignificantDigits: 3 };
const plain = formatter({ maximumSignificantDigits: 4 });
const compact = formatter({ notation: "compact", maximumSignificantDigits: 4 });
const scientific = formatter({ notation: "scientific", maximumSignificantDigits: 3 });
const finePercent = formatter({ style: "percent", ...threeDigits });
const oneDecimal = formatter({ style: "percent", signDisplay: "exceptZero", minimumFractionDigits: 1 });

export const count = formatter({ maximumFractionDigits: 0 });
export const percent = formatter({ style: "percent", maximumSignificantDigits: 4 });
const wholePercent = formatter({ style: "percent" });
const signedPercent = formatter({ style: "percent", signDisplay: "exceptZero" });

export function amount(value) {
  const size = Math.abs(value);
  if (size >= 1e15 || (size > 0 && size < 1e-5)) return scientific(value);
  return size >= 1e6 ? compact(value) : size >= 1e3 ? count(value) : plain(value);
}

function rate(value) {
  if (value === 0) return wholePercent(0);
  return value < 1e-6 ? `<${percent(1e-6)}` : finePercent(value);
}

/** How to write the mean of an outcome, and the marks of an axis for it. */
export const styleOf = (outcome) =>
  outcome.kind === "binary"
    ? { name: "Reward rate", value: rate, tick: percent }
    : { name: "Mean reward", value: amount, tick: amount };

/** A share or a probability, which is rounded neither to nothing nor to certainty. */
export function chance(value) {
  if (value < 0.01) return `<${wholePercent(0.01)}`;
  return value > 0.99 ? `>${wholePercent(0.99)}` : wholePercent(value);
}

export const share = (value) => (value === 0 || value === 1 ? wholePercent(value) : chance(value));

export function lift(value) {
  if (Math.abs(value) >= 1000) return `${value > 0 ? "+" : ""}${amount(value)}×`;
  return Math.abs(value) < 1 ? oneDecimal(value) : signedPercent(value);
}

const TOO_EARLY = "too early to tell";

/** Either end may be null, for no bound. */
export function range([low, high], write) {
  if (low === null) return high === null ? TOO_EARLY : `at most ${write(high)}`;
  return high === null ? `at least ${write(low)}` : `${write(low)} to ${write(high)}`;
}

/** From a loss to a tenfold gain says nothing, and reads as if it did. */
export function liftRange([low, high] = [null, null]) {
  return low <= 0 && (high ?? Infinity) > 10 ? TOO_EARLY : range([low, high], lift);
}

export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

export const UNITS = { day: 86_400, hour: 3_600, minute: 60, second: 1 };

export function duration(seconds, unitDisplay = "long") {
  const [unit, length] = Object.entries(UNITS).find(([, each]) => seconds >= each) ?? ["second", 1];
  return formatter({ style: "unit", unit, unitDisplay, maximumFractionDigits: 2 })(seconds / length);
}

export const moment = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" }).format;

/** An id on one line. It is quoted where it has spaces or control characters that could not be seen. */
export const label = (id) => (/^\s|\s$|\p{Cc}/u.test(id) ? JSON.stringify(id) : id);

/** Cut down to fit in a sentence. */
export const shortened = (text) => text.replace(/^(.{45}).{4,}(.{15})$/su, "$1…$2");

export const sum = (values) => values.reduce((total, value) => total + value, 0);

export const idOf = (arm) => arm.id ?? arm;
