// The sessions that are in quarantine, and those that were released and why.

import { h } from "./dom.js";
import { counted, number } from "./format.js";
import { filterForm, searchField } from "./forms.js";
import {
  heading,
  incidentLink,
  listTabs,
  moment,
  muted,
  notice,
  pager,
  pinnedFilter,
  principalLink,
  table,
} from "./parts.js";
import { address, pageNumber } from "./routes.js";

const LINKS_A_CELL = 3;

export async function quarantineView({ ask, actions, redraw }, { query }) {
  const list = query.list === "released" ? "released" : "held";
  const { q, incident } = query;
  const [{ page, lists }, pinnedIncident] = await Promise.all([
    ask("sessions", { list, q, incident, page: pageNumber() }),
    incident && ask("incident", { id: incident }),
  ]);
  const tabs = [
    ["held", "Held", lists.held],
    ["released", "Released", lists.released],
  ];
  const empty = list === "held" ? "No session is in quarantine" : "No session was released";
  return [
    heading("Quarantine", listTabs(tabs, list)),
    muted("A quarantine marks a session and preserves its spans. Leakline blocks nothing."),
    filterForm(searchField(query, "Session, principal, trace or reason"), redraw),
    h(
      "p.tally",
      h("span", { role: "status" }, counted(page.total, "session")),
      incident && pinnedFilter("incident", `Incident: ${pinnedIncident?.title ?? incident}`),
    ),
    page.total
      ? h("section.card", table(sessionColumns(list, actions), page.items), pager(page))
      : notice(q || incident ? "Nothing matches these filters" : empty),
  ];
}

function sessionColumns(list, actions) {
  const name = ({ session, incidents }) => [
    h("a.row", { href: address("quarantine", session) }, h("bdi", session)),
    firstFew(incidents, (incident) => h("p.within", incidentLink(incident))),
  ];
  const release = (row) =>
    h("button.small", { onclick: () => actions.releaseSession(row) }, "Release");
  const held = [
    ["Since", (row) => moment(row.since), "when"],
    ["Action", release, "release"],
  ];
  const released = [
    ["Reason", (row) => row.release_reason || muted("none given"), "reason"],
    ["Released", (row) => moment(row.released), "when"],
  ];
  return [
    ["Session", name, "lead"],
    ["Principals", (row) => principalTags(row.principals), "parties"],
    ["Findings", (row) => number(row.finding_ids.length), "amount"],
    ...(list === "held" ? held : released),
  ];
}

export const principalTags = (ids) => h("span.tags", firstFew(ids, principalLink));

function firstFew(items, link) {
  const rest = items.length - LINKS_A_CELL;
  return [
    items.slice(0, LINKS_A_CELL).map((item) => link(item)),
    rest > 0 && muted(`${number(rest)} more`),
  ];
}
