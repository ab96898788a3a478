// The list of incidents: one row for each likely bug.

import { h } from "./dom.js";
import { counted } from "./format.js";
import { heading, listTabs, moment, notice, pager, severityBadge, statusBadge } from "./parts.js";
import { address, pageNumber } from "./routes.js";

export async function incidentsView({ ask, summary: { counts } }, { query }) {
  const list = query.list === "closed" ? "closed" : "open";
  const page = await ask("incidents", { list, page: pageNumber() });
  const tabs = [
    ["open", "Open", counts.incidents],
    ["closed", "Closed", counts.closed],
  ];
  return [
    heading("Incidents", listTabs(tabs, list)),
    page.total
      ? h("section.card", incidentList(page.items), pager(page))
      : notice(`No incident is ${list}`, "That covers only what was judged."),
  ];
}

export function incidentList(incidents) {
  const row = (incident) =>
    h(
      "li",
      severityBadge(incident.severity),
      h(
        "div",
        h("a.row", { href: address("incidents", incident.id) }, incident.title),
        h("p.muted", incidentExtent(incident)),
      ),
      h("div.state", activityBadge(incident), statusBadge(incident.status)),
      h("div.seen", incident.last_seen && ["Last seen ", moment(incident.last_seen)]),
    );
  return h("ol.rows.incidents", incidents.map(row));
}

/** With no owner, as when a rule was broken, nobody read anyone's data. */
function incidentExtent({ owners, readers, exposures, first_version }) {
  const parts = [
    owners > 0 && counted(owners, "owner"),
    readers > 0 && counted(readers, owners ? "reader" : "user"),
    counted(exposures, owners ? "exposure" : "time"),
    first_version && `first in version ${first_version}`,
  ];
  return parts.filter(Boolean).join(" · ");
}

export function activityBadge({ ongoing, findings }) {
  if (ongoing === null || !findings) return null;
  const title = ongoing
    ? "It was still happening in the latest traffic that was judged."
    : "Traffic has gone on for a while without a new exposure.";
  return h(
    "span.badge",
    { class: ongoing && "ongoing", title },
    ongoing ? "still going on" : "quiet",
  );
}
