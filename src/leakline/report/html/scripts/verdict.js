// The verdict in words. It claims no more than the findings and the coverage support.

import { h } from "./dom.js";
import { counted, dayAndClock, instant, percent } from "./format.js";
import { gapSentence } from "./parts.js";

/** What to say when findings are open but none is of data crossing, by their only mechanism. */
const WITHOUT_CROSSING = new Map([
  ["rule", ["Rule broken", "A rule was broken"]],
  ["erased", ["Deleted data served", "Data was served after its deletion"]],
]);

/** `kind` sets the colour, and only "clean" is green. `label` is the short form. */
export function verdictOf(summary) {
  const { verdict, partial, principal, coverage, main_gap } = summary;
  if (verdict === "leak") return openVerdict(summary);
  const reason = main_gap ? `Main reason: ${gapSentence(main_gap).replace(/\.$/, "")}.` : "";
  if (verdict === "unchecked") {
    return {
      kind: "unchecked",
      label: "Unchecked",
      title: "This is not a clean result",
      explanation: reason || "Nothing could be judged, or an input failed.",
    };
  }
  if (partial) {
    const share = `No open finding, but only ${percent(coverage.complete)} was judged in full.`;
    return {
      kind: "partial",
      label: "Partly checked",
      title: "Partly checked",
      explanation: `${share} ${reason}`,
    };
  }
  if (principal !== null) {
    return {
      kind: "unknown",
      label: "Filtered",
      title: `No open finding names ${principal}`,
      explanation: "This says nothing of anyone else.",
    };
  }
  return cleanVerdict(summary);
}

function openVerdict({ counts, mechanisms, first_seen }) {
  const since = first_seen ? `, first seen ${dayAndClock(instant(first_seen))} UTC` : "";
  const explanation = `${counted(counts.incidents, "open incident")}${since}.`;
  if (counts.crossings > 0) {
    return { kind: "leak", label: "Leak", title: "Data crossed between principals", explanation };
  }
  const [label, title] = WITHOUT_CROSSING.get(mechanisms.join()) ?? [
    "Open findings",
    "Findings need a review",
  ];
  const caveat = "No finding shows one principal's data reaching another.";
  return { kind: "leak", label, title, explanation: `${explanation} ${caveat}` };
}

function cleanVerdict({ counts, held = 0 }) {
  const judged = "Everything that arrived was judged in full.";
  if (!counts.closed) {
    return {
      kind: "clean",
      label: "Clean",
      title: "No leak in what was judged",
      explanation: judged,
    };
  }
  const closed = `${counted(counts.closed, "incident")} closed`;
  const remaining = held ? `, and ${counted(held, "session")} still in quarantine` : "";
  return {
    kind: "clean",
    label: held ? "No open incident" : "All clear",
    title: "No incident is open",
    explanation: `${closed}${remaining}. ${judged}`,
  };
}

export function filterNotice({ principal }) {
  if (principal === null) return null;
  return h("p.callout", h("b", "This report is filtered. "), [
    "It holds only what ",
    h("bdi", principal),
    " lost or was shown.",
  ]);
}
