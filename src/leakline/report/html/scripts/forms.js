// The two kinds of form: filters that live in the address, and actions that go to the server.

import { fill, h } from "./dom.js";
import { amended } from "./routes.js";

/** `problem` says what is wrong with the value. */
export function field(label, control, problem = null) {
  control.ariaInvalid = problem && "true";
  return h("label.field", h("span", label), control, problem && h("small.problem", problem));
}

/** Options are `[value, label]`. */
export function choice(name, options, chosen) {
  const option = ([value, label]) => h("option", { value, selected: value === chosen }, label);
  return h("select", { name }, options.map(option));
}

export function searchField(query, placeholder) {
  return field("Search", h("input", { type: "search", name: "q", value: query.q, placeholder }));
}

/** Puts each change in the address without adding to the history, and calls `redraw`. */
export function filterForm(fields, redraw) {
  const oninput = ({ target }) => {
    history.replaceState(history.state, "", amended({ [target.name]: target.value, page: null }));
    redraw();
  };
  const onsubmit = (event) => event.preventDefault();
  return h("form.filters", { role: "search", autocomplete: "off", oninput, onsubmit }, fields);
}

/** Calls `send` with the values. If that fails, says why and keeps what was typed. */
export function actionForm(fields, buttons, send) {
  async function onsubmit(event) {
    event.preventDefault();
    const form = event.currentTarget;
    if (form.ariaBusy) return;
    form.ariaBusy = "true"; // Disabling the button would drop the keyboard's focus.
    try {
      await send(Object.fromEntries(new FormData(form)));
    } catch (error) {
      fill(form.querySelector("[role=alert]"), error.message);
    } finally {
      form.ariaBusy = null;
    }
  }
  return h("form.action", { onsubmit }, fields, h("p.problem", { role: "alert" }), buttons);
}
