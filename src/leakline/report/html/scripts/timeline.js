// Exposures over time, stacked by severity. A bar leads to the findings of its interval.

import { h } from "./dom.js";
import { clock, counted, day, dayAndClock, number, SEVERITIES } from "./format.js";
import { card, severityBadge } from "./parts.js";
import { address } from "./routes.js";

const [MINUTE, DAY, LOWEST_SCALE] = [60e3, 86400e3, 4];

/** `query` holds the filters that a bar's link adds its interval to. */
export function timelineCard(timeline, query = {}) {
  const title = "Exposures over time";
  if (!timeline) return card(title, null, h("p.body.muted", "The inputs carry no times."));
  const { interval, start, step, length, undated } = timeline;
  const bars = Array.from({ length }, (_, index) => {
    const counts = timeline.bars[index] ?? {};
    const total = Object.values(counts).reduce((sum, count) => sum + count, 0);
    return { from: start + index * step, to: start + (index + 1) * step, counts, total };
  });
  const peak = Math.max(...bars.map((bar) => bar.total));
  const top = Math.max(peak, LOWEST_SCALE);
  const present = SEVERITIES.filter((severity) => bars.some((bar) => bar.counts[severity]));
  return card(
    title,
    [
      present.map(severityBadge),
      `per ${interval}, UTC${undated ? `; ${number(undated)} without a time` : ""}`,
    ],
    h(
      "div.timeline",
      { role: "img", "aria-label": `At most ${counted(peak, "exposure")} per ${interval}` },
      h("div.scale", h("span", number(top)), h("span", "0")),
      h(
        "div.bars",
        bars.map((bar) => timelineBar(bar, top, query)),
      ),
      h("div.axis", axisLabels(bars, step)),
    ),
  );
}

function timelineBar({ from, to, total, counts }, top, query) {
  if (!total) return h("span");
  const [since, until] = [from, to - 1].map((time) => new Date(time).toISOString().slice(0, 19));
  return h(
    "a",
    {
      href: address("findings", null, { ...query, since, until }),
      title: `${counted(total, "exposure")} from ${dayAndClock(from)}`,
      tabindex: -1, // The time filter does the same without sixty stops for the Tab key.
    },
    SEVERITIES.filter((severity) => counts[severity]).map((severity) =>
      h("span", { class: severity, "--share": counts[severity] / top }),
    ),
  );
}

function axisLabels(bars, step) {
  const label = (time) =>
    step >= DAY ? day(time) : `${day(time)} ${clock(time).slice(0, step < MINUTE ? 8 : 5)}`;
  const [start, end] = [bars[0].from, bars.at(-1).to];
  return [start, (start + end) / 2, end].map((time) => h("span", label(time)));
}
