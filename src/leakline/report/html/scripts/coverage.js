// What was judged, what was not, and what to change.

import { h } from "./dom.js";
import { age, counted, dayAndClock, instant, number, percent } from "./format.js";
import { card, code, gapSentence, moment, muted, paged, tag } from "./parts.js";

const [GAPS_A_PAGE, JUST_NOW, LONG_SILENCE] = [8, 10_000, 3600_000];

export function coverageCard({ summary, actions }) {
  const { coverage } = summary;
  const parts = judgedParts(coverage);
  return card(
    "Coverage",
    `${counted(coverage.spans, "span")}, ${counted(coverage.principals, "principal")}`,
    h(
      "div.body.meters",
      parts.map(({ label, judged, total }) =>
        coverageMeter(label, judged / total, `${number(judged)} of ${number(total)}`),
      ),
      parts.length
        ? coverageMeter("Judged in full", coverage.complete, "")
        : muted("No trace, row or read was found."),
      coverage.probes.map(probingLine),
      coverage.staff_reads > 0 &&
        muted(
          `Staff were served others' data ${counted(coverage.staff_reads, "time")}, as allowed.`,
        ),
    ),
    gapList(coverage.gaps, actions),
    h("p.caveat", "Traffic that is not in these inputs was not seen."),
  );
}

/** Errors first, then what lowers the share that was judged in full. */
export function gapList(gaps, actions) {
  const weight = (gap) => 2 * gap.error + gap.incomplete;
  const sorted = gaps.toSorted((a, b) => weight(b) - weight(a));
  const rows = (shown) => shown.map((gap) => gapRow(gap, actions));
  return paged(sorted, GAPS_A_PAGE, (shown) => h("ul.rows.gaps", rows(shown)), "gaps");
}

export function judgedParts(coverage) {
  return [
    { label: "Traces judged", judged: coverage.judged_traces, total: coverage.traces },
    { label: "Rows judged", judged: coverage.judged_items, total: coverage.items },
    { label: "Reads judged", judged: coverage.judged_reads, total: coverage.reads },
    ...coverage.probes.map((probing) => ({
      label: "Rows probed",
      judged: probing.covered_rows,
      total: probing.rows,
    })),
  ].filter(({ total }) => total > 0);
}

/** A server that has stopped receiving looks as clean as one that is busy, but for this line. */
export function latestTraffic({ coverage, last_received, now }) {
  const time = last_received ?? coverage.latest;
  if (!time) return null;
  const label = last_received ? "Last span received " : "Latest traffic ";
  if (!now) return h("span", label, moment(time), " UTC");
  const elapsed = instant(now) - instant(time);
  const when = elapsed < JUST_NOW ? "just now" : `${age(elapsed)} ago`;
  const title = `${dayAndClock(instant(time))} UTC`;
  const isLate = elapsed > LONG_SILENCE;
  const caveat = isLate && ". The verdict says nothing of the time since.";
  return h("span", { class: isLate && "late", title }, label, when, caveat);
}

function coverageMeter(label, share, counts) {
  return h(
    "div.meter",
    h("span", label),
    h("span.track", { class: share < 1 && "partial", "--share": share }),
    muted(counts),
    h("b", percent(share)),
  );
}

function probingLine(probing) {
  return h(
    "p.muted",
    code(probing.target),
    `: ${counted(probing.probes, "probe")} of a budget of ${number(probing.budget)}, as `,
    `${number(probing.probed_principals)} of ${counted(probing.principals, "principal")}.`,
  );
}

function gapRow(gap, actions) {
  const canAcknowledge = actions && gap.id;
  const remedy = canAcknowledge ? gap.remedy.replace(/; then run: .*/, "") : gap.remedy;
  const place = [gap.source, gap.line].filter((part) => part !== null).join(":");
  return h(
    "li",
    { class: gap.error ? "failed" : null },
    h(
      "div",
      h(
        "p",
        gap.error && [tag("error"), " "],
        gapSentence(gap),
        place ? [" ", code(place)] : null,
        gap.time && muted(" · last on ", moment(gap.time), " UTC"),
      ),
      h("p.muted", h("b", "Remedy: "), remedy),
    ),
    canAcknowledge && h("button", { onclick: () => actions.acknowledge(gap) }, "Acknowledge"),
  );
}
