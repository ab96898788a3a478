// Text, numbers and times as they are shown. Times are UTC, as in every other format.

const NUMBERS = new Intl.NumberFormat("en");
export const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");
const SHORT_ESCAPES = { "\t": "\\t", "\n": "\\n", "\r": "\\r" };

export const SEVERITIES = ["critical", "high", "medium", "low", "informational"];

export const number = (value) => NUMBERS.format(value);
export const signalName = (signal) => signal.replaceAll("_", " ");

export function counted(count, noun) {
  if (count === 1) return `1 ${noun}`;
  const stem = noun.replace(/(?<![ae])y$/, "ie").replace(/(s|ch)$/, "$1e");
  return `${number(count)} ${stem}s`;
}

/** As in report/phrases.py: a joiner is spelling between letters of Arabic to Sinhala scripts. */
const JOINED = String.raw`(?=[\u0600-\u0dff])[\p{L}\p{M}]`;
const VISIBLE = String.raw`[ \u3000]|(?<=${JOINED})[\u200c\u200d]${JOINED}`;
const HIDDEN = new RegExp(String.raw`(?!${VISIBLE})[\p{C}\p{Z}]`, "gu");

/** Spells out control and invisible characters, so that ids that differ also look different. */
export const printable = (text) => text.replace(HIDDEN, pythonEscape);

function pythonEscape(character) {
  const point = character.codePointAt(0);
  const [letter, digits] = point < 0x100 ? ["x", 2] : point < 0x10000 ? ["u", 4] : ["U", 8];
  return SHORT_ESCAPES[character] ?? `\\${letter}${point.toString(16).padStart(digits, "0")}`;
}

/** Rounded down, so that 100% means all. */
export const percent = (share) => `${Math.floor(share * 1000 + 1e-9) / 10}%`;

/** Milliseconds since the epoch, or null. */
export const instant = (iso) => (iso ? Date.parse(iso) : null);

export function day(time) {
  const date = new Date(time);
  return `${date.getUTCDate()} ${MONTHS[date.getUTCMonth()]} ${date.getUTCFullYear()}`;
}

export const clock = (time) => new Date(time).toISOString().slice(11, 19);
export const dayAndClock = (time) => `${day(time)} ${clock(time)}`;

export function duration(milliseconds) {
  if (milliseconds < 1) return "<1 ms";
  return milliseconds < 1000 ? `${milliseconds} ms` : `${(milliseconds / 1000).toFixed(1)} s`;
}

/** A length of time in its largest unit, rounded down. */
export function age(milliseconds) {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  const units = Object.entries({ day: 86400, hour: 3600, minute: 60, second: 1 });
  const [noun, length] = units.find(([, each]) => seconds >= 2 * each) ?? units.at(-1);
  return counted(Math.floor(seconds / length), noun);
}
