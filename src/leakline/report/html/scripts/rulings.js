// Rulings on an incident or a finding: the buttons that make one, and their history.

import { h } from "./dom.js";
import { card, moment, muted, statusBadge } from "./parts.js";

export const RULINGS = {
  confirmed: {
    button: "Confirm",
    title: "Confirm this",
    meaning: "It is real. It stays open until it is marked fixed.",
    prompt: "What shows that it is real",
    label: "Confirm",
  },
  fixed: {
    button: "Fixed",
    title: "Mark this fixed",
    meaning:
      "It leaves the verdict, and stays on the notice list. If it recurs, it reopens and alerts.",
    prompt: "The change or deployment that fixed it",
    label: "Mark fixed",
  },
  false: {
    button: "False alarm",
    title: "Mark this a false alarm",
    meaning:
      "Nothing leaked. It leaves the verdict and the notice list. A new finding still alerts.",
    prompt: "Why nothing leaked",
    label: "Mark false",
  },
  intended: {
    button: "Intended",
    title: "Mark this intended",
    meaning: "The sharing is on purpose. It leaves the verdict and the notice list.",
    prompt: "Why they may share",
    label: "Mark intended",
  },
};

/** The ruling in force is offered again only if there are findings that it does not cover. */
export function rulingButtons(actions, view, subject, inForce) {
  const button = ([status, ruling]) =>
    h(
      "button",
      {
        id: `rule-${status}`,
        disabled: status === inForce,
        onclick: () => actions.rule(view, subject, status),
      },
      ruling.button,
    );
  return h(
    "div.buttons.rulings",
    { role: "group", "aria-label": "Ruling" },
    Object.entries(RULINGS).map(button),
  );
}

export function historyCard(actions, view, subject) {
  const { history } = subject.finding ?? subject;
  if (!history.length) return null;
  const onclick = () => actions.undo(view, subject);
  const row = (change) =>
    h(
      "li",
      h(
        "p",
        change.undo ? h("b", "Undone") : statusBadge(change.status ?? "open"),
        view === "finding" && change.whole && muted("with its incident"),
        moment(change.time),
      ),
      change.reason ? h("p.reason", change.reason) : null,
    );
  return card(
    "History",
    actions && subject.can_undo && h("button.small", { id: "undo", onclick }, "Undo last ruling"),
    h("ol.rows.history", history.toReversed().map(row)),
  );
}
