// What someone can do on the live page: rule, undo, release, and acknowledge a loss.

import { ActionDialog } from "./dialog.js";
import { fill, h } from "./dom.js";
import { counted, number } from "./format.js";
import { code, gapSentence, moment, settingHint, statusBadge } from "./parts.js";
import { RULINGS } from "./rulings.js";
import { SignInNeeded } from "./server.js";

const MESSAGE_SHOWN_FOR = 10_000;
const RELEASE_MEANING =
  "The preserved spans stay until they expire. A new exposure quarantines again.";

export class Actions {
  #server;
  #messageTimer;

  constructor(server, redraw) {
    this.#server = server;
    this.dialog = new ActionDialog(redraw);
    addEventListener("hashchange", () => this.announce(""));
  }

  /** `view` is "incident" or "finding", and `subject` the answer of that view. */
  rule(view, subject, status) {
    const { title, meaning, prompt, label } = RULINGS[status];
    this.#open(view, subject, status, (shown) => ({
      title: title.replace("this", `this ${view}`),
      body: [
        subjectSummary(shown),
        h("p", meaning),
        status === "intended" && settingHint(shown.setting),
        status !== "confirmed" && shown.held > 0 && releaseOption(shown.held),
      ],
      prompt,
      label,
      send: async ({ reason, release }) => {
        const { revision } = shown;
        await this.#server.decide(`${view}s`, idOf(shown), { status, reason, revision });
        this.announce(`The ${view} is marked ${status}.`);
        if (release) await this.#releaseAfterRuling(shown, reason);
      },
    }));
  }

  undo(view, subject) {
    this.#open(view, subject, "undo", (shown) => ({
      title: "Undo the last ruling",
      body: [
        subjectSummary(shown),
        h("p", "The ruling before it applies again, if there was one. The history keeps both."),
      ],
      label: "Undo ruling",
      send: async () => {
        await this.#server.undo(`${view}s`, idOf(shown), shown.revision);
        this.announce("The ruling is undone.");
      },
    }));
  }

  releaseIncident(incident) {
    this.#open("incident", incident, "release", (shown) => ({
      title: `Release ${counted(shown.held, "session")}`,
      body: [subjectSummary(shown), h("p", RELEASE_MEANING)],
      prompt: "Why they need no more attention",
      label: "Release",
      send: async ({ reason }) => this.announce(await this.#release(shown, reason)),
    }));
  }

  releaseSession(quarantine) {
    const reload = async () =>
      (await this.#server.ask("session", { id: quarantine.session }))?.quarantine;
    const describe = ({ session, finding_ids, trace_ids, revision }) => ({
      title: "Release this session",
      body: [
        h(
          "div.subject",
          code(session),
          h(
            "p",
            `${counted(finding_ids.length, "finding")} in ${counted(trace_ids.length, "trace")}`,
          ),
        ),
        h("p", RELEASE_MEANING),
      ],
      prompt: "Why it needs no more attention",
      label: "Release",
      send: async ({ reason }) => {
        await this.#server.releaseSession(session, { reason, revision });
        this.announce("The session is released.");
      },
    });
    this.dialog.open({ key: `session ${quarantine.session}`, describe, reload }, quarantine);
  }

  acknowledge(gap) {
    const describe = () => ({
      title: "Acknowledge this loss",
      body: [
        h("div.subject", h("b", gapSentence(gap)), h("p", moment(gap.time))),
        h("p", "What was lost stays unjudged, but no longer makes the verdict unchecked."),
      ],
      label: "Acknowledge",
      send: async () => {
        await this.#server.acknowledge(gap.id);
        this.announce("The loss is acknowledged.");
      },
    });
    this.dialog.open({ describe, reload: () => null }, gap);
  }

  /** Says briefly what an action did. */
  announce(message) {
    const element = fill(document.getElementById("message"), message || null);
    clearTimeout(this.#messageTimer);
    this.#messageTimer = setTimeout(() => fill(element), MESSAGE_SHOWN_FOR);
  }

  #open(view, subject, verb, describe) {
    const id = idOf(subject);
    const reload = () => this.#server.ask(view, { id });
    this.dialog.open({ key: `${verb} ${view} ${id}`, describe, reload }, subject);
  }

  async #release({ id, revision }, reason) {
    const { released, held } = await this.#server.releaseIncident(id, { reason, revision });
    const kept = held > 0 ? ` Another open incident keeps ${number(held)} in quarantine.` : "";
    return `Released ${counted(released, "session")}.${kept}`;
  }

  /** The ruling stands by now, so a failure must not leave its form open to be sent twice. */
  async #releaseAfterRuling(incident, reason) {
    try {
      this.announce(`The ruling is saved. ${await this.#release(incident, reason)}`);
    } catch (error) {
      const why = error instanceof SignInNeeded ? "You were signed out." : error.message;
      this.announce(`The ruling is saved, but no session was released. ${why}`);
    }
  }
}

const idOf = (subject) => (subject.finding ?? subject).id;

/** What an action applies to. After a refusal, this is where the change shows. */
function subjectSummary(subject) {
  const { finding } = subject;
  const counts = finding
    ? { exposure: finding.exposures.length }
    : { finding: subject.findings + subject.suppressed, exposure: subject.exposures };
  const last = (finding ?? subject).history.at(-1);
  return h(
    "div.subject",
    h("b", finding?.message ?? subject.title),
    h(
      "p",
      statusBadge(finding ? (finding.decision?.status ?? "open") : subject.status),
      Object.entries(counts).map(([noun, count]) => h("span", counted(count, noun))),
    ),
    last?.reason && !last.undo ? h("p", h("q", last.reason), moment(last.time)) : null,
  );
}

function releaseOption(held) {
  return h(
    "label.option",
    h("input", { type: "checkbox", name: "release", checked: true }),
    `Also release ${counted(held, "session")} from quarantine`,
  );
}
