// One principal: what of theirs went to whom, and what they were shown.

import { h } from "./dom.js";
import { counted, number } from "./format.js";
import {
  breadcrumb,
  card,
  definitions,
  exportButton,
  heading,
  moment,
  notice,
  pager,
  principalLink,
  severityBadge,
  statusBadge,
  table,
} from "./parts.js";
import { address, pageNumber } from "./routes.js";
import { timelineCard } from "./timeline.js";

const ROWS_A_SIDE = 10;

export async function principalView({ ask, listAddress }, route) {
  const answer = await ask("principal", { id: route.id });
  const trail = breadcrumb(listAddress, "Principals", h("bdi", route.id));
  if (!answer) {
    const caveat = "That covers only what was judged, and leaves out notes and dismissed findings.";
    return [trail, heading(route.id), notice("No finding names this principal", caveat)];
  }
  const { principal, timeline } = answer;
  const { id } = principal;
  const side = async (key, filters) =>
    (await ask("findings", { ...filters, list: "leaks", page: pageNumber(key), size: ROWS_A_SIDE }))
      .page;
  const [lost, shown, other] = await Promise.all([
    side("lost", { owner: id, crossing: true }),
    side("shown", { reader: id, crossing: true }),
    side("other", { principal: id, crossing: false }),
  ]);
  const reader = ["Shown to", (row) => principalLink(row.exposed_to, "reader"), "party"];
  const owner = ["Data of", (row) => principalLink(row.owner, "owner"), "party"];
  return [
    trail,
    heading(
      id,
      exportButton("Export CSV", id, () => ask("principal_csv", { id })),
    ),
    principalFacts(principal),
    sideCard("What of theirs went to whom", lost, "lost", reader),
    sideCard("What they were shown", shown, "shown", owner),
    other.total > 0 && sideCard("Findings that involve nobody else", other, "other"),
    timelineCard(timeline, { principal: id, list: "all" }),
  ];
}

function principalFacts({
  aliases,
  severity,
  lost,
  readers,
  shown,
  owners,
  first_seen,
  last_seen,
}) {
  const howOften = (times, parties) =>
    times ? `${counted(times, "time")}, ${parties}` : "none found";
  return definitions("dl.card.facts", [
    ["Also known as", aliases.join(", ")],
    ["Worst severity", severityBadge(severity)],
    ["Exposures of their data", howOften(lost, `to ${counted(readers, "known reader")}`)],
    ["Exposures to them", howOften(shown, `from ${counted(owners, "known owner")}`)],
    ["First seen (UTC)", moment(first_seen)],
    ["Last seen (UTC)", moment(last_seen)],
  ]);
}

function sideCard(title, page, key, otherParty = null) {
  if (!page.total) return card(title, null, h("p.body.muted", "Nothing was found."));
  const summary = ({ id, message, status }) => [
    h("a.row", { href: address("findings", id) }, message),
    status && [" ", statusBadge(status)],
  ];
  const columns = [
    ["Severity", (row) => severityBadge(row.severity), "level"],
    otherParty,
    ["Finding", summary, "lead"],
    ["Exposures", (row) => number(row.exposures), "amount"],
    ["First seen", (row) => moment(row.first_seen), "when"],
    ["Last seen", (row) => moment(row.last_seen), "when"],
  ];
  const rows = table(columns.filter(Boolean), page.items);
  return card(title, counted(page.total, "finding"), rows, pager(page, key));
}
