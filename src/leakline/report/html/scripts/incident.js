// One incident: what went wrong, whom it touched, and the steps that close it.

import { h } from "./dom.js";
import { exposureMap } from "./exposure-map.js";
import { findingTable } from "./findings.js";
import { counted, number } from "./format.js";
import { activityBadge } from "./incidents.js";
import {
  breadcrumb,
  card,
  code,
  codeBlock,
  definitions,
  exportButton,
  heading,
  moment,
  notice,
  pager,
  settingHint,
  severityBadge,
  statusBadge,
} from "./parts.js";
import { address, pageNumber } from "./routes.js";
import { historyCard, rulingButtons } from "./rulings.js";
import { timelineCard } from "./timeline.js";

const FINDINGS_AN_INCIDENT = 10;

export async function incidentView(context, { id }) {
  const { ask, actions, listAddress } = context;
  const filters = { incident: id, list: "all" };
  const [incident, { page }] = await Promise.all([
    ask("incident", { id }),
    ask("findings", { ...filters, page: pageNumber(), size: FINDINGS_AN_INCIDENT }),
  ]);
  const trail = breadcrumb(listAddress, "Incidents", code(id));
  if (!incident) {
    const why = "The link may be to another report, or later traffic explained its findings.";
    return [trail, heading("No such incident"), notice("This report does not hold it", why)];
  }
  const search = h("a", { href: address("findings", null, filters) }, "Search and filter");
  return [
    trail,
    heading(incident.title),
    incidentFacts(incident),
    h(
      "div.columns.detail.aside-first",
      h(
        "div.stack",
        exposureMap(incident.charts.map, filters),
        timelineCard(incident.charts.timeline, filters),
      ),
      h(
        "div.stack",
        responseCard(context, incident, page.items[0]),
        historyCard(actions, "incident", incident),
      ),
    ),
    card(
      counted(page.total, "finding"),
      search,
      findingTable(page.items, { hasIncident: false }),
      pager(page),
    ),
  ];
}

function incidentFacts(incident) {
  const { owners, readers } = incident;
  return definitions("dl.card.facts", [
    ["Status", h("span.tags", statusBadge(incident.status), activityBadge(incident))],
    ["Severity", severityBadge(incident.severity)],
    ["Owners", owners > 0 && number(owners)],
    [owners ? "Readers" : "Users", readers > 0 && number(readers)],
    [owners ? "Exposures" : "Times", number(incident.exposures)],
    ["First seen (UTC)", moment(incident.first_seen)],
    ["Last seen (UTC)", moment(incident.last_seen)],
    ["First version", incident.first_version && code(incident.first_version)],
  ]);
}

function responseCard({ ask, actions, summary }, incident, example) {
  const { id, status } = incident;
  const step = (title, ...body) => h("li", h("h3", title), body);
  const isDismissed = status === "false" || status === "intended";
  // A filtered report's list would leave people out.
  const hasNotices = !isDismissed && incident.mechanism !== "rule" && summary.principal === null;
  return card(
    "What to do",
    null,
    h(
      "ol.rows.steps",
      step(
        "Find the cause",
        h("p.advice", incident.advice),
        example && h("a", { href: address("findings", example.id) }, "See a finding's evidence"),
      ),
      hasNotices &&
        step(
          "Tell those affected",
          h("p.muted", "One list of everyone whose data was exposed, or who was shown it."),
          exportButton("Export notice list", `notices-${id}`, () => ask("incident_csv", { id })),
        ),
      step(
        "Rule on the whole incident",
        actions
          ? rulingButtons(actions, "incident", incident, incident.findings ? null : status)
          : commandHint(incident),
        status === "intended" && settingHint(incident.setting),
      ),
      actions && step("Release its sessions", releaseStep(actions, incident)),
    ),
  );
}

function commandHint({ id }) {
  return [
    h("p.muted", "A file saves nothing. Use the page of ", code("leakline serve"), ", or:"),
    codeBlock(`leakline decide --incident ${id} fixed --reason "…" --state DIR`),
  ];
}

function releaseStep(actions, incident) {
  const { id, held } = incident;
  const link = (list, text) =>
    h("a", { href: address("quarantine", null, { incident: id, list }) }, text);
  if (!held) return h("p.muted", "None is in quarantine. ", link("released", "See those released"));
  const onclick = () => actions.releaseIncident(incident);
  return h(
    "div.buttons",
    h("button", { id: "release", onclick }, `Release ${counted(held, "session")}`),
    link("held", "Review them"),
  );
}
