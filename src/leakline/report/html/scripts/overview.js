// The first view: the verdict, the incidents, who was exposed and when, and what was not judged.

import { coverageCard, gapList, judgedParts, latestTraffic } from "./coverage.js";
import { h } from "./dom.js";
import { exposureMap } from "./exposure-map.js";
import { counted, number, percent } from "./format.js";
import { incidentList } from "./incidents.js";
import { card, code, codeBlock, definitions } from "./parts.js";
import { address } from "./routes.js";
import { timelineCard } from "./timeline.js";
import { verdictOf } from "./verdict.js";

const INCIDENTS_SHOWN = 5;

export async function overviewView(context) {
  const { ask, summary, actions } = context;
  const { counts, coverage } = summary;
  const isEmpty = !counts.incidents && !counts.closed && !judgedParts(coverage).length;
  if (actions && isEmpty && !coverage.gaps.some((gap) => gap.error)) return gettingStarted(context);
  const list = counts.incidents ? "open" : "closed";
  const [incidents, charts] = await Promise.all([
    ask("incidents", { list, size: INCIDENTS_SHOWN }),
    ask("charts"),
  ]);
  const all = h(
    "a",
    { href: address("incidents", null, { list }) },
    `All ${number(incidents.total)}`,
  );
  const incidentsCard =
    incidents.total > 0 &&
    card(
      counts.incidents ? "Open incidents" : "Closed incidents",
      incidents.total > INCIDENTS_SHOWN && all,
      incidentList(incidents.items),
    );
  if (!counts.incidents) return [verdictBanner(summary), coverageCard(context), incidentsCard];
  return [
    verdictBanner(summary),
    incidentsCard,
    h("div.columns", exposureMap(charts.map), timelineCard(charts.timeline)),
    coverageCard(context),
  ];
}

function verdictBanner(summary) {
  const { kind, label, title, explanation } = verdictOf(summary);
  const { counts, coverage } = summary;
  const aside = (section, list, count, noun) =>
    count > 0 && h("a", { href: address(section, null, { list }) }, counted(count, noun));
  return h(
    "section.card.verdict",
    { class: kind },
    h(
      "div",
      label !== title && h("span.status", label),
      h("h1", title),
      h("p", explanation),
      h(
        "p.asides",
        latestTraffic(summary),
        counts.incidents > 0 && aside("incidents", "closed", counts.closed, "closed incident"),
        aside("findings", "notes", counts.notes, "note"),
      ),
    ),
    definitions("dl.figures", [
      ["Open findings", number(counts.findings)],
      ["Exposures", counts.crossings > 0 && number(counts.exposures)],
      ["Owners", counts.crossings > 0 && number(counts.owners)],
      ["Readers", counts.crossings > 0 && number(counts.readers)],
      ["Judged in full", percent(coverage.complete)],
    ]),
  );
}

function gettingStarted({ summary: { durable, coverage }, actions }) {
  const endpoint = new URL("v1/traces", location.href).href;
  const step = (title, ...body) => h("li", h("h2", title), body);
  return h(
    "section.card.welcome",
    h("h1", "Waiting for traces"),
    h("p.muted", "Nothing has been judged yet. This page changes when the first trace arrives."),
    !durable &&
      h(
        "p.muted",
        "Without ",
        code("--state"),
        " this server forgets everything when it restarts.",
      ),
    coverage.gaps.length > 0 && h("div.callout", gapList(coverage.gaps, actions)),
    h(
      "ol",
      step(
        "Point an OpenTelemetry exporter here",
        codeBlock(
          `export OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=${endpoint}`,
          "export OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=http/protobuf",
        ),
      ),
      step(
        "Send the token, if this server has one",
        codeBlock('export OTEL_EXPORTER_OTLP_TRACES_HEADERS="Authorization=Bearer%20$TOKEN"'),
      ),
      step(
        "Say who each request is for",
        h("p", "Set ", code("user.id"), " and ", code("session.id"), " on the root span."),
      ),
    ),
  );
}
