// Why a finding is thought to be real. It never holds a whole text.

import { h } from "./dom.js";
import { number } from "./format.js";
import { card, code, definitions, principalLink } from "./parts.js";

const MATCH_KINDS = {
  item: "A whole item or message",
  segment: "A whole line or value",
  passage: "A passage, word for word",
  identifier: "An identifier",
  output: "An output made for someone else",
  piece: "One of several pieces",
  rewording: "The same thing in other words",
};
const TEXT_ROLES = {
  typed: "What the user typed",
  prompt: "A model's prompt",
  history: "An earlier message in the chat history",
  output: "What a step returned",
  past_output: "An earlier answer or tool result in the chat history",
  arguments: "A tool's arguments",
  result: "A tool's result",
  document: "A retrieved document",
  answer: "An answer",
  output: "A step's output",
  read: "A result read from the store",
  row: "A row in the store",
};

const quoted = (text) => (text ? code(text) : null);

export function evidenceCard({ evidence, drift }) {
  if (!evidence && !drift) return null;
  return card(
    "Evidence",
    null,
    h("div.body.stack", drift && driftEvidence(drift), evidence && textEvidence(evidence)),
  );
}

function textEvidence(evidence) {
  const { kind, excerpt, origin, surfaced, ruled_out, candidates } = evidence;
  const reasons = ruled_out.map((sentence) => h("li.advice", sentence));
  const holders = candidates.map((id) => principalLink(id, "owner"));
  return [
    definitions("dl.list", [
      ["What matched", MATCH_KINDS[kind]],
      ["Masked excerpt", excerpt && h("code.excerpt", excerpt)],
      ["Held by", holders.length > 0 && h("span.tags", holders)],
    ]),
    h(
      "div.sides",
      origin && matchSide("owner", "Where it came from", origin),
      matchSide("reader", "Where it surfaced", surfaced ?? evidence),
    ),
    reasons.length > 0 && h("div", h("h3", "Innocent sources ruled out"), h("ul.reasons", reasons)),
  ];
}

/** Findings from earlier releases give no role or field. */
function matchSide(party, title, { role, field, sha256, start, end }) {
  return h(
    "div.side",
    { class: party },
    h("h3", title),
    role && h("b", TEXT_ROLES[role]),
    definitions("dl.list", [
      ["Field", quoted(field)],
      ["Characters", `${number(start)}–${number(end)}`],
      ["SHA-256", h("code.hash", { title: sha256 }, sha256)],
    ]),
  );
}

function driftEvidence({ attribute, expected, observed, agent }) {
  const value = (id) => quoted(id) ?? "nothing";
  const change = [code(attribute), " changed from ", value(expected), " to ", value(observed)];
  return definitions("dl.list", [["Identity", [change, agent && [" in ", code(agent)]]]]);
}
