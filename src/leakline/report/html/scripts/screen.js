// Draws the view that the address names, under a masthead that always gives the verdict.

import { fill, h, patch } from "./dom.js";
import { findingView } from "./finding.js";
import { findingsView } from "./findings.js";
import { number } from "./format.js";
import { incidentView } from "./incident.js";
import { incidentsView } from "./incidents.js";
import { shortenIds } from "./long-ids.js";
import { overviewView } from "./overview.js";
import { heading, notice } from "./parts.js";
import { principalView } from "./principal.js";
import { principalsView } from "./principals.js";
import { quarantineView } from "./quarantine.js";
import { address, currentRoute } from "./routes.js";
import { sessionView } from "./session.js";
import { Trail } from "./trail.js";
import { filterNotice, verdictOf } from "./verdict.js";

const SECTIONS = [
  { name: "", label: "Overview", all: overviewView },
  {
    name: "incidents",
    label: "Incidents",
    all: incidentsView,
    one: incidentView,
    count: ({ counts }) => counts.incidents,
  },
  {
    name: "findings",
    label: "Findings",
    all: findingsView,
    one: findingView,
    count: ({ counts }) => counts.findings,
  },
  { name: "principals", label: "Principals", all: principalsView, one: principalView },
  {
    name: "quarantine",
    label: "Quarantine",
    all: quarantineView,
    one: sessionView,
    count: ({ held }) => held,
    needsServer: true,
  },
];

export class Screen {
  #main = document.querySelector("main");
  #trail = new Trail(this.#main);
  #source;
  #actions;
  #onDrawn;
  #latest = null;
  #isNewView = true;
  #isCovered = false;
  #verdictLabel = null;

  /**
   * `source.ask(view, query)` gives data. The live page also has `actions`, and hears through
   * `onDrawn` of each attempt to draw, with its error or null.
   */
  constructor(source, actions = null, onDrawn = (error) => error && reportError(error)) {
    this.#source = source;
    this.#actions = actions;
    this.#onDrawn = onDrawn;
    addEventListener("hashchange", () => {
      this.#isNewView = true;
      this.draw();
    });
  }

  /** Draws again, unless that is already under way. */
  refresh() {
    return this.#latest?.done ?? this.draw();
  }

  /** Of several calls only the last one draws, so that a slow answer cannot undo a later one. */
  draw() {
    const attempt = {};
    const finish = (show) => (outcome) => {
      if (this.#latest !== attempt) return;
      this.#latest = null;
      show(outcome);
    };
    const failed = (error) => {
      if (this.#isNewView && !this.#isCovered) {
        fill(this.#main, heading("This view could not be loaded"), notice(error.message));
      }
      this.#onDrawn(error);
    };
    this.#latest = attempt;
    attempt.done = this.#load().then(
      finish((loaded) => this.#show(loaded)),
      finish(failed),
    );
    return attempt.done;
  }

  /** Replaces everything that came from the source with `view`. */
  cover(view) {
    [this.#isNewView, this.#isCovered, this.#verdictLabel] = [true, true, null];
    for (const id of ["sections", "verdict", "message"]) fill(document.getElementById(id));
    fill(this.#main, view).querySelector("[autofocus]").focus();
    this.#setTitle();
  }

  markStale(isStale) {
    document.body.classList.toggle("stale", isStale);
    this.#setTitle();
  }

  async #load() {
    const route = currentRoute();
    const sections = SECTIONS.filter(({ needsServer }) => this.#actions || !needsServer);
    const section = sections.find(({ name }) => name === route.section);
    const view = route.id === null ? section?.all : section?.one;
    const summary = await this.#source.ask("summary");
    const context = {
      ask: (name, query) => this.#source.ask(name, query),
      actions: this.#actions,
      redraw: () => this.draw(),
      listAddress: this.#trail.listAddress(route.section),
      summary,
    };
    const content = view ? await view(context, route) : heading("No such page");
    const links = sections.map((each) => sectionLink(each, each === section, summary));
    return { summary, links, content: h("main", filterNotice(summary), content) };
  }

  #show({ summary, links, content }) {
    const { kind, label } = verdictOf(summary);
    this.#verdictLabel = label;
    patch(document.getElementById("sections"), links);
    patch(document.getElementById("verdict"), h("a.pill", { class: kind, href: "#/" }, label));
    shortenIds(content);
    const nodes = [...content.childNodes];
    if (this.#isNewView) this.#trail.arrive(() => fill(this.#main, nodes));
    else this.#trail.stay(() => patch(this.#main, nodes));
    this.#isNewView = this.#isCovered = false;
    this.#setTitle();
    this.#onDrawn(null);
  }

  #setTitle() {
    const verdict = document.body.matches(".stale") ? "Out of date" : this.#verdictLabel;
    const parts = [verdict, this.#main.querySelector("h1")?.textContent, "Leakline"];
    document.title = [...new Set(parts)].filter(Boolean).join(" · ");
  }
}

function sectionLink({ name, label, count }, isCurrent, summary) {
  const total = count?.(summary);
  return h(
    "a",
    { href: address(name), "aria-current": isCurrent && "page" },
    label,
    total > 0 && [" ", h("span.count", number(total))],
  );
}
