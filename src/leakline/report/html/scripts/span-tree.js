// One trace as a tree, with each span's identities and the spans that a finding is about.
// A large tree opens on those spans alone; the rest is folded and unfolds a batch at a time.

import { fill, h } from "./dom.js";
import { counted, duration, instant, number } from "./format.js";
import { shortenIds } from "./long-ids.js";

const [SPANS_AT_ONCE, MARKS_AT_ONCE, ANCESTORS_SHOWN, DEEPEST_INDENT] = [40, 12, 4, 10];
const OTHER_COLOURS = 4;
const ALARMS = ["exposure", "first drift", "affected"];

/**
 * `marks` holds sets of labels by span id, the most telling spans first. `parties` holds the
 * `owner`, `exposed_to` and `drift` that have colours of their own. A span may have `details`.
 */
export function spanTree(traceId, spans, marks, parties) {
  const rows = treeOrder(spans);
  const shown = firstShown(rows, marks);
  const look = { marks, colourOf: identityColours(parties, spans), extent: traceExtent(spans) };
  const tree = h("ol.span-tree", { "data-key": `${traceId} ${spans.length} ${marks.size}` });
  const unfold = (run) => {
    for (const row of run.slice(0, SPANS_AT_ONCE)) shown.add(row);
    draw(run[0]);
  };
  function draw(focused) {
    const depths = [...new Set([...shown].map((row) => row.depth))].sort((a, b) => a - b);
    const indents = new Map(depths.map((depth, rank) => [depth, Math.min(rank, DEEPEST_INDENT)]));
    const parts = foldedRuns(rows, shown);
    const element = (part) =>
      Array.isArray(part) ? foldRow(part, unfold) : spanRow(part, indents.get(part.depth), look);
    fill(tree, parts.map(element));
    if (focused) shortenIds(tree);
    tree.children[parts.indexOf(focused)]?.focus();
  }
  draw();
  const titles = ["Span", "User", "Session", "Timing"].map((title) => h("span", title));
  return [h("div.span-head", titles), tree];
}

/** Depth first, without recursion. A span whose parent does not come before it is a root. */
function treeOrder(spans) {
  const byId = new Map();
  const top = { depth: -1, children: [] };
  for (const span of spans) {
    const parent = byId.get(span.parent_id);
    const row = { span, parent, depth: (parent ?? top).depth + 1, children: [] };
    (parent ?? top).children.push(row);
    byId.set(span.span_id, row);
  }
  const rows = [];
  const stack = top.children.toReversed();
  while (stack.length) {
    const row = stack.pop();
    rows.push(row);
    for (const child of row.children.toReversed()) stack.push(child);
  }
  return rows;
}

/** The marks for the spans that a finding is about. */
export function spanMarks({ drift, exposures, path }, traceId) {
  const marks = new Map();
  const mark = (id, label) => marks.set(id, new Set(marks.get(id)).add(label));
  const isHere = (place) => place.trace_id === traceId;
  // A drift is that of the earliest exposure, and short span ids may repeat in other traces.
  if (drift && (exposures[0]?.trace_id ?? traceId) === traceId) {
    mark(drift.first_span_id, "first drift");
    mark(drift.root_span_id, "chain start");
  }
  for (const { action, place } of path) {
    if (isHere(place) && action !== "served") mark(place.span_id, action);
  }
  for (const place of exposures.filter(isHere)) mark(place.span_id, "exposure");
  return marks;
}

function firstShown(rows, marks) {
  if (rows.length <= SPANS_AT_ONCE) return new Set(rows);
  const wanted = new Set([...marks.keys()].slice(0, MARKS_AT_ONCE));
  const shown = new Set(rows.slice(0, 1));
  for (let row of rows.filter(({ span }) => wanted.delete(span.span_id))) {
    for (let step = 0; row && step <= ANCESTORS_SHOWN; step++, row = row.parent) shown.add(row);
  }
  return shown;
}

/** The rows, with each run of hidden ones gathered into an array. */
function foldedRuns(rows, shown) {
  const parts = [];
  for (const row of rows) {
    if (shown.has(row)) parts.push(row);
    else if (Array.isArray(parts.at(-1))) parts.at(-1).push(row);
    else parts.push([row]);
  }
  return parts;
}

/** A user's first session wears the user's colour, so that any further session stands out. */
function identityColours({ owner, exposed_to, drift }, spans) {
  const colours = new Map([
    [drift?.expected, "reader"],
    [drift?.observed, "owner"],
    [owner, "owner"],
    [exposed_to, "reader"],
  ]);
  let others = 0;
  const colourOf = (id) => {
    if (!colours.has(id)) colours.set(id, `other-${others++ % OTHER_COLOURS}`);
    return colours.get(id);
  };
  const identified = spans.filter(({ user, session }) => user && session);
  for (const [user, [{ session }]] of Map.groupBy(identified, (span) => span.user)) {
    if (!colours.has(session)) colours.set(session, colourOf(user));
  }
  return colourOf;
}

function traceExtent(spans) {
  const times = spans.flatMap((span) => [span.start, span.end].filter(Boolean).map(instant));
  const start = times.reduce((a, b) => Math.min(a, b), Infinity);
  return { start, length: times.reduce((a, b) => Math.max(a, b), start + 1) - start };
}

function foldRow(run, unfold) {
  const label =
    run.length > SPANS_AT_ONCE
      ? `Show ${SPANS_AT_ONCE} of ${number(run.length)} folded spans`
      : `Show ${counted(run.length, "folded span")}`;
  return h("li.fold", h("button", { onclick: () => unfold(run) }, label));
}

function spanRow({ span, depth }, indent, { marks, colourOf, extent }) {
  const labels = [...(marks.get(span.span_id) ?? [])];
  const isAlarm = (label) => ALARMS.includes(label);
  const identity = (kind, id) =>
    id
      ? h("span.identity", { class: `${kind} ${colourOf(id)}`, title: `${kind} ${id}` }, id)
      : h("span");
  const principal = span.user ?? span.session;
  const about = [`span ${span.span_id}`, span.service, `depth ${number(depth)}`].filter(Boolean);
  return h(
    "li",
    { class: labels.some(isAlarm) && "marked", tabindex: -1, "--indent": indent },
    h(
      "span.step",
      h("span.name", { title: about.join(", ") }, span.name || span.span_id),
      span.kind && h("span.kind", span.kind.toLowerCase()),
      labels.map((label) => h("span.tag", { class: isAlarm(label) && "alarm" }, label)),
    ),
    identity("user", span.user),
    identity("session", span.session),
    timingBar(span, extent, principal && colourOf(principal)),
    span.details,
  );
}

function timingBar(span, extent, colour) {
  if (!span.start || !span.end) return h("span.timing");
  const length = Math.max(0, instant(span.end) - instant(span.start));
  return h("span.timing", {
    class: colour,
    title: duration(length),
    "--offset": (instant(span.start) - extent.start) / extent.length,
    "--share": length / extent.length,
  });
}
