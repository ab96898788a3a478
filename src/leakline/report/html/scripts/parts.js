// The small pieces that every view is made of.

import { fill, h } from "./dom.js";
import { counted, dayAndClock, instant, number, signalName } from "./format.js";
import { address, amended, pageNumber } from "./routes.js";

export const muted = (...children) => h("span.muted", children);
export const code = (text) => h("code", text);
export const severityBadge = (severity) => h("span.severity", { class: severity }, severity);
export const signalTags = (signals) =>
  h(
    "span.tags",
    signals.map((s) => tag(signalName(s))),
  );
export const tag = (text) => h("span.tag", text);

/** `role` is "owner" or "reader", whose colours are the same in every view. */
export function principalLink(id, role) {
  if (id == null) return h("span.identity.unknown", "unknown");
  return h("a.identity", { class: role, href: address("principals", id), title: id }, id);
}

export function crossing(finding) {
  return h(
    "span.crossing",
    principalLink(finding.owner, "owner"),
    h("span.muted", { role: "img", "aria-label": "to" }, "→"),
    principalLink(finding.exposed_to, "reader"),
  );
}

export const codeBlock = (...lines) =>
  h(
    "pre",
    lines.map((line) => h("div", line)),
  );

export const statusBadge = (status) =>
  h("span.badge", { class: status }, status === "false" ? "false alarm" : status);

export const incidentLink = ({ id, title }) => h("a", { href: address("incidents", id) }, title);

/** `time` is in ISO form. */
export function moment(time) {
  if (!time) return muted("no time");
  return h("time", { datetime: time, title: "UTC" }, dayAndClock(instant(time)));
}

export function gapSentence({ unit, count, message }) {
  return unit ? `${counted(count, unit)} ${message}` : message;
}

/** A ruling covers only the findings that exist, while a setting covers later ones too. */
export function settingHint(setting) {
  const advice = "So that it is not reported again, declare it in ";
  if (!setting) {
    const how = " as a group, a shared scope or staff. No one short setting covers these findings.";
    return h("p.muted", advice, code("leakline.toml"), how);
  }
  return h(
    "div.hint",
    h("p.muted", advice, code("leakline.toml"), ":"),
    codeBlock(...setting.trimEnd().split("\n")),
  );
}

/** A link to a span or trace in the user's own backend, if they gave a template. */
export function backendLink(template, { trace_id, span_id = "" }) {
  if (!template || !trace_id) return null;
  const ids = { "{trace_id}": trace_id, "{span_id}": span_id };
  const href = template.replace(/\{(trace|span)_id\}/g, (name) =>
    encodeURIComponent(ids[name].toWellFormed()),
  );
  return h("a.external", { href, target: "_blank", rel: "noreferrer" }, "Open trace");
}

/** Saves the CSV text that `load` gives. */
export function exportButton(label, name, load) {
  async function onclick({ currentTarget: button }) {
    const text = await load().catch(() => null);
    if (text === null) return fill(button, "Export failed. Try again");
    const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
    const stem = name.replace(/[^\p{L}\p{N}@_-]+/gu, "_").slice(0, 80);
    h("a", { href, download: `leakline-${stem}.csv` }).click();
    URL.revokeObjectURL(href);
  }
  return h("button", { id: "export", onclick }, label);
}

/** Links between the lists of one view. `lists` holds `[name, label, count]`. */
export function listTabs(lists, current) {
  const tab = ([list, label, count = 0]) =>
    h(
      "a",
      {
        id: `list-${list}`,
        href: amended({ list, page: null }),
        "aria-current": list === current && "true",
      },
      `${label} `,
      h("span.count", number(count)),
    );
  return h("nav.tabs", { "aria-label": "Lists" }, lists.map(tab));
}

/** A filter that a link set, and that has no control of its own. A click removes it. */
export function pinnedFilter(name, text) {
  return h("a.pin", { href: amended({ [name]: null, page: null }) }, text);
}

export function heading(title, ...beside) {
  return h("div.heading", h("h1", title), beside);
}

export function breadcrumb(href, label, ...current) {
  return h("p.breadcrumb", h("a", { href }, label), muted("/"), current);
}

export function card(title, aside, ...body) {
  return h("section.card", h("header", h("h2", title), aside ? h("div.aside", aside) : null), body);
}

export function notice(title, ...body) {
  return h(
    "div.notice",
    h("h2", title),
    body.map((part) => h("p", part)),
  );
}

/** Pairs of a label and a value. A pair without a value is left out. */
export function definitions(selector, pairs) {
  const given = pairs.filter(([, value]) => value != null && value !== false && value !== "");
  return h(
    selector,
    given.map(([label, value]) => h("div", h("dt", label), h("dd", value))),
  );
}

/** Columns are `[title, cellOf, className]`. */
export function table(columns, rows) {
  const head = columns.map(([title, , kind]) => h("th", { scope: "col", class: kind }, title));
  const cells = (row) =>
    columns.map(([title, cellOf, kind]) =>
      h("td", { class: kind, "data-label": title }, cellOf(row)),
    );
  return h(
    "table",
    h("thead", h("tr", head)),
    h(
      "tbody",
      rows.map((row) => h("tr", cells(row))),
    ),
  );
}

/** Links to the neighbours of a page of results. The address holds its number under `key`. */
export function pager({ total, size, number: page }, key = "page") {
  const pages = Math.ceil(total / size);
  const [start, end] = [(page - 1) * size, Math.min(page * size, total)];
  const turn = (label, to) =>
    to < 1 || to > pages
      ? h("span.button", { "aria-disabled": "true" }, label)
      : h("a.button", { id: `${key}-${label}`, href: amended({ [key]: to }) }, label);
  const range = muted(`${number(start + 1)}–${number(end)} of ${number(total)}`);
  return pages > 1 && h("div.pager", range, turn("Previous", page - 1), turn("Next", page + 1));
}

/** Draws a page of a list that the browser holds whole. */
export function paged(items, size, draw, key = "page") {
  const page = Math.max(1, Math.min(Math.ceil(items.length / size), pageNumber(key)));
  return [
    draw(items.slice((page - 1) * size, page * size)),
    pager({ total: items.length, size, number: page }, key),
  ];
}
