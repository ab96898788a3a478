// Where data was held or surfaced: the path from owner to reader, and the list of exposures.

import { h } from "./dom.js";
import { counted } from "./format.js";
import { backendLink, card, code, moment, muted, paged, principalLink, table } from "./parts.js";
import { amended } from "./routes.js";

const [HOPS_A_PAGE, EXPOSURES_A_PAGE] = [20, 10];
const HOP_WORDS = {
  typed: "Typed by",
  written: "Written for",
  recorded: "Recorded for",
  merged: "Merged for",
  copied: "Copied to",
  relabelled: "Relabelled to",
  served: "Served to",
  deleted: "Deleted for",
  origin: "Held by",
  surfaced: "Surfaced for",
};
const PLACE_IDS = [
  ["item_id", "row"],
  ["read_id", "read"],
  ["session_id", "session"],
  ["trace_id", "trace"],
  ["span_id", "span"],
  ["version", "version"],
];

export function pathCard(finding, traceUrl) {
  const hops = finding.path.length ? finding.path : endpoints(finding);
  if (!hops.length) return null;
  const draw = (shown) =>
    h(
      "ol.body.path",
      shown.map((hop) => hopRow(hop, finding, traceUrl)),
    );
  return card("Path", null, paged(hops, HOPS_A_PAGE, draw, "hops"));
}

function endpoints({ origin, exposures, owner, exposed_to }) {
  return [
    { action: "origin", principal: owner, place: origin },
    { action: "surfaced", principal: exposed_to, place: exposures[0] },
  ].filter((hop) => hop.place);
}

function hopRow({ action, principal, place }, finding, traceUrl) {
  const roles = new Map([
    [finding.owner, "owner"],
    [finding.exposed_to, "reader"],
  ]);
  const role = principal === null ? null : roles.get(principal);
  return h(
    "li",
    { class: role },
    h(
      "p",
      h("b", HOP_WORDS[action]),
      principalLink(principal, role),
      callChain(place),
      place.time && moment(place.time),
    ),
    placeIds(place, traceUrl),
  );
}

function callChain({ via = [] }) {
  return h(
    "span.via",
    via.map((name, index) => [index > 0 && muted(" ‹ "), h("bdi", name)]),
  );
}

function placeIds(place, traceUrl, traceLink = code) {
  const id = ([key, label]) =>
    h("span", `${label} `, (key === "trace_id" ? traceLink : code)(place[key]));
  const ids = PLACE_IDS.filter(([key]) => place[key]).map(id);
  return h("p.ids", code(place.source), ids, backendLink(traceUrl, place));
}

export function exposuresCard({ exposures }, traces, traceUrl) {
  if (!exposures.length) return null;
  const traceLink = (trace) =>
    traces.includes(trace) ? h("a", { href: amended({ trace }) }, code(trace)) : code(trace);
  const columns = [
    ["Time", (place) => moment(place.time), "when"],
    ["Where", (place) => [callChain(place), placeIds(place, traceUrl, traceLink)], "lead"],
  ];
  return card(
    "Exposures",
    counted(exposures.length, "time"),
    paged(exposures, EXPOSURES_A_PAGE, (shown) => table(columns, shown)),
  );
}
