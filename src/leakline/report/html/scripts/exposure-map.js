// Who was exposed to whom: owners on the left, readers on the right, a line for each pair.

import { h, svg } from "./dom.js";
import { counted, number } from "./format.js";
import { card, principalLink } from "./parts.js";
import { address } from "./routes.js";

/** `query` holds the filters that a line's link adds its pair to. */
export function exposureMap(map, query = {}) {
  if (!map) return null;
  const { owners, readers, lines } = map;
  const height = Math.max(owners.length, readers.length);
  const end = (rows, row) => ({ ...rows[row], row, y: row + (height - rows.length + 1) / 2 });
  const line = ([from, to, exposures]) =>
    mapLine(end(owners, from), end(readers, to), exposures, lines[0][2], query);
  const column = (rows, role) =>
    h(
      "ol",
      { class: `${role}s` },
      rows.map((row, index) => mapRow(row, role, index)),
    );
  return card(
    "Who was exposed to whom",
    "by exposures",
    h(
      "div.exposure-map",
      { "--rows": height, "data-key": JSON.stringify(map) },
      h("h3", "Data of"),
      h("h3", "Shown to"),
      column(owners, "owner"),
      svg(
        "svg",
        { viewBox: `0 0 100 ${height}`, preserveAspectRatio: "none", "aria-hidden": "true" },
        lineGradient(),
        lines.map(line),
      ),
      column(readers, "reader"),
    ),
  );
}

const mapRowName = ({ id, pooled }) => (pooled ? `${number(pooled)} others` : (id ?? "unknown"));

function mapRow(row, role, index) {
  const light = (isOn) => (event) => {
    const map = event.currentTarget.closest(".exposure-map");
    for (const path of map.querySelectorAll(`[data-${role}="${index}"]`)) {
      path.classList.toggle("lit", isOn);
    }
  };
  const [on, off] = [light(true), light(false)];
  return h(
    "li",
    { class: role, onpointerenter: on, onpointerleave: off, onfocusin: on, onfocusout: off },
    row.pooled
      ? h("a.pool", { href: address("principals") }, mapRowName(row))
      : principalLink(row.id, role),
    h("span.count", { title: counted(row.exposures, "exposure") }, number(row.exposures)),
  );
}

function mapLine(from, to, exposures, most, query) {
  return svg(
    "a",
    {
      href: address("findings", null, { ...query, owner: from.id, reader: to.id }),
      tabindex: -1,
      "data-owner": from.row,
      "data-reader": to.row,
    },
    svg("title", `${mapRowName(from)} → ${mapRowName(to)}: ${counted(exposures, "exposure")}`),
    svg("path", {
      d: `M0 ${from.y}C50 ${from.y} 50 ${to.y} 100 ${to.y}`,
      "stroke-width": 1 + Math.min(13, 2 * most) * (exposures / (most || 1)) ** 0.6,
    }),
  );
}

function lineGradient() {
  return svg(
    "linearGradient",
    { id: "owner-to-reader", gradientUnits: "userSpaceOnUse", x1: 0, x2: 100 },
    svg("stop.owner", { offset: 0.15 }),
    svg("stop.reader", { offset: 0.85 }),
  );
}
