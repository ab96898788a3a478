// The dialog in which every action is confirmed. It lies outside the view, which keeps updating,
// and acts on the version of its subject that it shows.

import { fill, h } from "./dom.js";
import { actionForm, field } from "./forms.js";
import { withinTab } from "./preferences.js";
import { StaleForm } from "./server.js";

const STALE_PROBLEM =
  "Not saved: this changed while the form was open. Check it and send it again.";

export class ActionDialog {
  #element = document.querySelector("dialog");
  #redraw;
  #shown = null;
  #suspended = null;

  constructor(redraw) {
    this.#redraw = redraw;
  }

  /**
   * `describe(subject)` gives `{ title, body, prompt, label, send }`. With a `prompt` the dialog
   * asks for a reason, and keeps it under `key` until it is sent. If the server refuses the form
   * as stale, `reload()` gives the subject as it is now.
   */
  open(action, subject, { problem = "", declined = [] } = {}) {
    const { title, body, prompt, label, send } = action.describe(subject);
    const cancel = h("button", { type: "button", onclick: () => this.#element.close() }, "Cancel");
    const form = actionForm(
      [h("h2", { id: "dialog-title" }, title), body, prompt && this.#reason(action.key, prompt)],
      h("div.buttons", cancel, h("button.accent", { autofocus: !prompt }, label)),
      (values) => this.#submit(action, subject, () => send(values)),
    );
    fill(form.querySelector("[role=alert]"), problem);
    for (const name of declined) form.elements[name]?.removeAttribute("checked");
    fill(this.#element, form);
    this.#shown = { action, subject };
    if (!this.#element.open) this.#element.showModal();
    form.querySelector("[autofocus]").focus();
  }

  /** Takes the dialog away while the page is locked. */
  suspend() {
    this.#suspended = this.#element.open ? { ...this.#shown, declined: this.#declined() } : null;
    this.#element.close();
    fill(this.#element);
  }

  resume() {
    if (!this.#suspended) return;
    const { action, subject, declined } = this.#suspended;
    this.#suspended = null;
    this.open(action, subject, { declined });
  }

  get hasDraft() {
    return Boolean(withinTab.recall("draft"));
  }

  discardDraft() {
    withinTab.remember("draft", "");
  }

  /** The options that were unticked. A form that is shown again must not tick them. */
  #declined() {
    const boxes = this.#element.querySelectorAll("[type=checkbox]:not(:checked)");
    return [...boxes].map((box) => box.name);
  }

  #reason(key, placeholder) {
    const input = h("input", {
      name: "reason",
      value: withinTab.recall("draft-of") === key && withinTab.recall("draft"),
      placeholder,
      required: true,
      pattern: ".*\\S.*",
      autocomplete: "off",
      autofocus: true,
      oninput({ target }) {
        withinTab.remember("draft-of", key);
        withinTab.remember("draft", target.value);
      },
    });
    return field("Reason", input);
  }

  /** A failure shows the form again, even if it was closed while the answer was awaited. */
  async #submit(action, subject, send) {
    const declined = this.#declined();
    try {
      await send();
      if (this.#shown.action === action) {
        this.discardDraft();
        this.#element.close();
      }
    } catch (error) {
      const current = error instanceof StaleForm && (await action.reload().catch(() => null));
      const problem = current ? STALE_PROBLEM : error.message;
      this.open(action, current || subject, { problem, declined });
    }
    await this.#redraw();
  }
}
