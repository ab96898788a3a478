// One finding: is it real, which step is at fault, and what to check.

import { h } from "./dom.js";
import { evidenceCard } from "./evidence.js";
import { counted, percent, signalName } from "./format.js";
import {
  backendLink,
  breadcrumb,
  card,
  code,
  codeBlock,
  crossing,
  definitions,
  heading,
  incidentLink,
  moment,
  notice,
  principalLink,
  settingHint,
  severityBadge,
  signalTags,
  statusBadge,
  tag,
} from "./parts.js";
import { exposuresCard, pathCard } from "./places.js";
import { historyCard, rulingButtons } from "./rulings.js";
import { spanMarks, spanTree } from "./span-tree.js";

export async function findingView(context, { id, query }) {
  const { ask, actions, summary, listAddress } = context;
  const subject = await ask("finding", { id });
  const trail = breadcrumb(listAddress, "Findings", code(id));
  if (!subject) {
    const why = "The link may be to another report, or to a finding that is no longer kept.";
    return [trail, heading("No such finding"), notice("This report does not hold it", why)];
  }
  const { finding, traces } = subject;
  const isNote = subject.list === "notes";
  const trace = traces.includes(query.trace) ? query.trace : traces[0];
  return [
    trail,
    heading(finding.message, isNote && tag("note")),
    findingFacts(subject),
    h(
      "div.columns.detail",
      h(
        "div.stack",
        pathCard(finding, summary.trace_url),
        evidenceCard(finding),
        trace ? await traceCard(context, finding, trace) : null,
        exposuresCard(finding, traces, summary.trace_url),
      ),
      h(
        "div.stack",
        adviceCard(subject),
        !isNote && decisionCard(actions, subject),
        historyCard(actions, "finding", subject),
        referencesCard(finding, summary.rules),
      ),
    ),
  ];
}

function findingFacts({ finding, crosses }) {
  const user = finding.exposed_to ?? finding.owner;
  return definitions("dl.card.facts", [
    ["Severity", severityBadge(finding.severity)],
    ["Confidence", percent(finding.confidence)],
    crosses
      ? ["Owner → reader", crossing(finding)]
      : ["User", user && principalLink(user, "reader")],
    ["Signals", signalTags(finding.signals)],
    ["First seen (UTC)", moment(finding.first_seen)],
    ["Last seen (UTC)", moment(finding.last_seen)],
  ]);
}

async function traceCard({ ask, summary }, finding, id) {
  const spans = await ask("trace", { id });
  if (!spans) return null;
  const place = finding.exposures.find(({ trace_id }) => trace_id === id) ?? { trace_id: id };
  return card(
    "Span tree",
    [code(id), counted(spans.length, "span"), backendLink(summary.trace_url, place)],
    spanTree(id, spans, spanMarks(finding, id), finding),
  );
}

function adviceCard({ finding: { advice }, incident }) {
  if (!advice && !incident) return null;
  return card(
    "What to check",
    null,
    h(
      "div.body.stack",
      advice ? h("p.advice", advice) : null,
      incident && definitions("dl", [["Part of the incident", incidentLink(incident)]]),
    ),
  );
}

function decisionCard(actions, subject) {
  const { id, decision, history } = subject.finding;
  return card(
    "Ruling on this finding",
    statusBadge(decision?.status ?? "open"),
    h(
      "div.body.stack",
      decision && !history.length && h("blockquote", decision.reason),
      actions && rulingButtons(actions, "finding", subject, decision?.status),
      !actions && !decision && suppressionHint(id),
      decision?.status === "intended" && settingHint(subject.setting),
    ),
  );
}

function suppressionHint(id) {
  return [
    h(
      "p.muted",
      ["Rule on the page of ", code("leakline serve"), ", "],
      ["or accept this finding in ", code("leakline.toml"), ":"],
    ),
    codeBlock("[suppress]", `${JSON.stringify(id)} = "the reason"`),
  ];
}

function referencesCard({ rule_ids, references }, titles) {
  const pairs = [
    ...rule_ids.map((id) => [id, Object.hasOwn(titles, id) ? titles[id] : "Rule"]),
    ...Object.entries(references).map(([framework, entries]) => [
      signalName(framework).toUpperCase(),
      entries.join(", "),
    ]),
  ];
  return pairs.length > 0 && card("References", null, definitions("dl.body.list", pairs));
}
