// One quarantined session: its preserved spans, what they touched, and each release.

import { h } from "./dom.js";
import { findingTable } from "./findings.js";
import { counted, number } from "./format.js";
import {
  backendLink,
  breadcrumb,
  card,
  code,
  definitions,
  heading,
  incidentLink,
  moment,
  muted,
  notice,
  paged,
  statusBadge,
} from "./parts.js";
import { principalTags } from "./quarantine.js";
import { spanTree } from "./span-tree.js";

const [TRACES_A_PAGE, NAMES_SHOWN, PASSAGES_SHOWN, HASH_SHOWN] = [3, 20, 5, 12];

export async function sessionView({ ask, actions, summary, listAddress }, { id }) {
  const forensics = await ask("session", { id });
  const trail = breadcrumb(listAddress, "Quarantine", h("bdi", id));
  if (!forensics) {
    const why = "It was never quarantined, or was released and has since expired.";
    return [trail, heading("No such session"), notice("Nothing of it is preserved", why)];
  }
  const { quarantine, findings, traces } = forensics;
  const onclick = () => actions.releaseSession(quarantine);
  const tree = (entry) => preservedCard(entry, findings[0] ?? {}, summary.trace_url);
  return [
    trail,
    heading(id, !quarantine.released && h("button", { id: "release", onclick }, "Release")),
    definitions("dl.card.facts", [
      ["Status", statusBadge(quarantine.released ? "released" : "held")],
      ["Since (UTC)", moment(quarantine.since)],
      ["Principals", principalTags(quarantine.principals)],
      ...quarantine.incidents.map((incident) => ["Incident", incidentLink(incident)]),
    ]),
    h(
      "div.columns.detail",
      h(
        "div.stack",
        quarantine.trace_ids.length
          ? paged(Object.entries(traces), TRACES_A_PAGE, (shown) => shown.map(tree))
          : notice("No spans were preserved", "The exposure came from a read, not a trace."),
      ),
      h("div.stack", touchedCard(forensics), releasesCard(quarantine)),
    ),
    findings.length > 0 &&
      card(counted(quarantine.finding_ids.length, "finding"), null, findingTable(findings)),
  ];
}

function preservedCard([id, preserved], parties, traceUrl) {
  const spans = preserved.map((span) => ({
    ...span,
    user: span.identity.user,
    session: span.identity.session,
    details: span.passages.length > 0 && passageList(span.passages),
  }));
  const affected = spans.filter((span) => span.drifted);
  const marks = new Map(affected.map((span) => [span.span_id, new Set(["affected"])]));
  return card(
    "Preserved spans",
    [code(id), counted(spans.length, "span"), backendLink(traceUrl, { trace_id: id })],
    spanTree(id, spans, marks, parties),
  );
}

function passageList(passages) {
  const line = ({ role, written, item_id, owner, sha256 }) =>
    h(
      "p.ids",
      h("span", written ? `${role}, written` : role),
      item_id && h("span", "row ", code(item_id)),
      owner && h("span", "owner ", code(owner)),
      sha256 && h("span", { title: sha256 }, "SHA-256 ", code(`${sha256.slice(0, HASH_SHOWN)}…`)),
    );
  const rest = passages.length - PASSAGES_SHOWN;
  return h(
    "div.passages",
    passages.slice(0, PASSAGES_SHOWN).map(line),
    rest > 0 && h("p.ids", `${number(rest)} more`),
  );
}

function touchedCard({ items, tools }) {
  const names = (all) =>
    all.length
      ? h(
          "span.lines",
          all.slice(0, NAMES_SHOWN).map(code),
          all.length > NAMES_SHOWN && muted(`${number(all.length - NAMES_SHOWN)} more`),
        )
      : muted("none");
  return card(
    "What the affected spans touched",
    null,
    definitions("dl.body.list", [
      ["Rows", names(items)],
      ["Tools", names(tools)],
    ]),
  );
}

function releasesCard({ releases }) {
  const row = ({ time, reason }) =>
    h(
      "li",
      h("p", statusBadge("released"), moment(time)),
      h("p.reason", reason || "No reason given"),
    );
  return (
    releases.length > 0 &&
    card("Releases", null, h("ol.rows.history", releases.toReversed().map(row)))
  );
}
