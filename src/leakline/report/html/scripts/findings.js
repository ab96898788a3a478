// The list of findings, with its search and filters.

import { h } from "./dom.js";
import { counted, number, SEVERITIES, signalName } from "./format.js";
import { choice, field, filterForm, searchField } from "./forms.js";
import {
  heading,
  incidentLink,
  listTabs,
  moment,
  notice,
  pager,
  pinnedFilter,
  severityBadge,
  signalTags,
  statusBadge,
  table,
} from "./parts.js";
import { address, amended, pageNumber } from "./routes.js";
import { timeRange } from "./time-range.js";

const LISTS = new Map([
  ["findings", "Open"],
  ["suppressed", "Closed"],
  ["notes", "Notes"],
  ["all", "All"],
]);

export async function findingsView({ ask, summary, redraw }, { query }) {
  const list = LISTS.has(query.list) ? query.list : "findings";
  const { q, owner, reader, incident, signal, severity } = query;
  const range = { since: timeRange(query.since)?.start, before: timeRange(query.until)?.end };
  const filters = { q, owner, reader, incident, signal, severity, ...range };
  filters.principal = query.principal?.trim();
  const [{ page, exposures, lists }, pinnedIncident] = await Promise.all([
    ask("findings", { ...filters, list, page: pageNumber() }),
    incident && ask("incident", { id: incident }),
  ]);
  const all = Object.values(lists).reduce((sum, count) => sum + count, 0);
  const tabs = [...LISTS].map(([name, label]) => [name, label, { ...lists, all }[name]]);
  const isFiltered = Object.values(filters).some(Boolean);
  const extent = `${counted(page.total, "finding")} with ${counted(exposures, "exposure")}`;
  const inRange = range.since != null || range.before != null ? " in this range" : "";
  return [
    heading("Findings", listTabs(tabs, list)),
    filterForm(filterFields(summary.signals, query), redraw),
    h(
      "p.tally",
      h("span", { role: "status" }, extent + inRange),
      incident && pinnedFilter("incident", `Incident: ${pinnedIncident?.title ?? incident}`),
      owner && pinnedFilter("owner", `Data of: ${owner}`),
      reader && pinnedFilter("reader", `Shown to: ${reader}`),
      isFiltered && h("a", { href: address("findings", null, { list }) }, "Clear filters"),
    ),
    page.total
      ? h("section.card", findingTable(page.items), pager(page))
      : nothingFound(isFiltered, all, filters.principal),
  ];
}

function filterFields(signals, query) {
  const anyOf = (name, values) => {
    const offered = [...new Set([...values, query[name]])].filter(Boolean);
    return choice(name, [["", "Any"], ...offered.map((v) => [v, signalName(v)])], query[name]);
  };
  const input = (name, placeholder) => h("input", { name, value: query[name], placeholder });
  const time = (name, label) => {
    const isUnread = query[name]?.trim() && !timeRange(query[name]);
    const problem = isUnread ? "Ignored until it is a date or an ISO time" : null;
    return field(label, input(name, "YYYY-MM-DD hh:mm"), problem);
  };
  return [
    searchField(query, "Any id, alias or words"),
    field("Principal", input("principal", "Exact id or alias")),
    field("Signal", anyOf("signal", signals)),
    field("Severity", anyOf("severity", SEVERITIES)),
    time("since", "Since (UTC)"),
    time("until", "Until (UTC)"),
  ];
}

function nothingFound(isFiltered, elsewhere, principal) {
  if (!isFiltered) return notice("Nothing here");
  const link = (changes, text) => h("a", { href: amended({ ...changes, page: null }) }, text);
  const title = "Nothing matches these filters";
  if (elsewhere)
    return notice(title, link({ list: "all" }, `Show ${number(elsewhere)} in other lists`));
  if (!principal) return notice(title);
  const search = link({ q: principal, principal: null }, "Search for it as a part");
  return notice(title, ["The principal must match exactly. ", search]);
}

export function findingTable(rows, { hasIncident = true } = {}) {
  const summary = ({ id, message, status, incident }) => [
    h("a.row", { href: address("findings", id) }, message),
    status && [" ", statusBadge(status)],
    hasIncident && incident && h("p.within", incidentLink(incident)),
  ];
  return table(
    [
      ["Severity", (row) => severityBadge(row.severity), "level"],
      ["Finding", summary, "lead"],
      ["Signals", (row) => signalTags(row.signals), "signals"],
      ["Exposures", (row) => number(row.exposures), "amount"],
      ["First seen", (row) => moment(row.first_seen), "when"],
      ["Last seen", (row) => moment(row.last_seen), "when"],
    ],
    rows,
  );
}
