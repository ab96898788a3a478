// Everyone whom a finding names, the most exposed first.

import { h } from "./dom.js";
import { counted, number } from "./format.js";
import { filterForm, searchField } from "./forms.js";
import {
  heading,
  moment,
  muted,
  notice,
  pager,
  principalLink,
  severityBadge,
  table,
} from "./parts.js";
import { pageNumber } from "./routes.js";

export async function principalsView({ ask, redraw }, { query }) {
  const page = await ask("principals", { q: query.q, page: pageNumber() });
  const name = ({ id, lost, aliases }) => {
    const link = principalLink(id, lost ? "owner" : "reader");
    link.classList.add("row");
    return [link, aliases.length > 0 && muted(` also ${aliases.join(", ")}`)];
  };
  const columns = [
    ["Severity", (row) => severityBadge(row.severity), "level"],
    ["Principal", name, "lead"],
    ["Times exposed", (row) => number(row.lost), "amount"],
    ["Readers", (row) => number(row.readers), "amount"],
    ["Times shown", (row) => number(row.shown), "amount"],
    ["First seen", (row) => moment(row.first_seen), "when"],
    ["Last seen", (row) => moment(row.last_seen), "when"],
  ];
  return [
    heading("Principals"),
    filterForm(searchField(query, "Part of an id or alias"), redraw),
    h(
      "p.tally",
      { role: "status" },
      `${counted(page.total, "principal")} in open or fixed findings`,
    ),
    page.total
      ? h("section.card", table(columns, page.items), pager(page))
      : notice(query.q ? "No finding names such a principal" : "No finding names anyone"),
  ];
}
