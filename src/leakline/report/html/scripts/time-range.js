// Reads a time that someone typed or pasted. It is UTC unless it gives an offset.

import { MONTHS } from "./format.js";

const AS_SHOWN = /^(\d{1,2}) ([a-z]{3}) (\d{4})/i;
const ISO_TIME =
  /^(\d{4}-\d\d-\d\d)(?:[t ](\d\d:\d\d)(:\d\d)?([.,]\d+)? ?(?:z|utc|([+-]\d\d):?(\d\d)?)?)?$/i;

/**
 * The day, minute or second that `text` names, as `{ start, end }` in milliseconds, or null.
 * "Since" takes its start and "until" its end, so one date in both means that whole day.
 */
export function timeRange(text = "") {
  const match = text.normalize("NFKC").trim().replace(AS_SHOWN, isoDate).match(ISO_TIME);
  if (!match) return null;
  const [, date, minute, second, fraction, hours, minutes = "00"] = match;
  const time = `${minute ?? "00:00"}${second ?? ":00"}${fraction?.replace(",", ".") ?? ""}`;
  const start = Date.parse(`${date}T${time}${hours ? `${hours}:${minutes}` : "Z"}`);
  // Browsers take 30 February for a day in March.
  if (Number.isNaN(start) || !new Date(date).toISOString().startsWith(date)) return null;
  if (date < "1700" || date > "5000") return null;
  return { start, end: start + (fraction ? 1 : second ? 1e3 : minute ? 60e3 : 86400e3) };
}

function isoDate(_, day, monthName, year) {
  const month = MONTHS.findIndex((name) => name.toLowerCase() === monthName.toLowerCase()) + 1;
  return [year, String(month).padStart(2, "0"), day.padStart(2, "0")].join("-");
}
