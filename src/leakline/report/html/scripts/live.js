// Keeps the live page in step with its server, and says so when it is not.

import { Actions } from "./actions.js";
import { patch } from "./dom.js";
import { age } from "./format.js";
import { betweenVisits } from "./preferences.js";
import { Screen } from "./screen.js";
import { Server, SignInNeeded } from "./server.js";
import { signInView } from "./sign-in.js";

const POLL_EVERY = 3000;
/** Long enough for one slow answer. A server that hangs gives no error to go by. */
const STALE_AFTER = 12_000;

export class LivePage {
  #server = new Server();
  #actions = new Actions(this.#server, () => this.#screen.draw());
  #screen = new Screen(this.#server, this.#actions, (error) => this.#drawn(error));
  #signOut = document.getElementById("sign-out");
  #answered = Date.now();
  #hasData = false;
  #failure = null;
  #isLocked = false;

  async run() {
    this.#signOut.addEventListener("click", () => this.#leave());
    // A hidden tab's timers are slowed, so what it shows may be a minute old.
    document.addEventListener("visibilitychange", () => document.hidden || this.#poll());
    setInterval(() => this.#showConnection(), 1000);
    for (;;) {
      await this.#poll();
      await new Promise((resolve) => setTimeout(resolve, POLL_EVERY));
    }
  }

  async #poll() {
    if (!this.#isLocked) await this.#screen.refresh();
  }

  #drawn(error) {
    if (error instanceof SignInNeeded) return this.#lock();
    this.#failure = error;
    if (!error) {
      [this.#answered, this.#hasData] = [Date.now(), true];
      // Scripts cannot see the cookie, so only a past sign-in tells that there is one to end.
      this.#signOut.hidden = !betweenVisits.recall("signed-in");
      if (this.#isLocked) this.#actions.dialog.resume();
      this.#isLocked = false;
    }
    this.#showConnection();
  }

  #lock() {
    if (this.#isLocked) return;
    this.#isLocked = this.#signOut.hidden = true;
    this.#actions.dialog.suspend();
    const wasSignedIn = Boolean(betweenVisits.recall("signed-in"));
    const view = signInView({ wasSignedIn, hasDraft: this.#actions.dialog.hasDraft }, (token) =>
      this.#enter(token),
    );
    this.#screen.cover(view);
    this.#showConnection();
  }

  async #enter(token) {
    await this.#server.signIn(token);
    betweenVisits.remember("signed-in", "yes");
    await this.#screen.draw();
  }

  async #leave() {
    try {
      await this.#server.signOut();
    } catch (error) {
      return this.#actions.announce(`You are still signed in. ${error.message}`);
    }
    betweenVisits.remember("signed-in", "");
    this.#actions.dialog.discardDraft();
    await this.#screen.draw();
  }

  #showConnection() {
    const silence = Date.now() - this.#answered;
    const isLate = silence > STALE_AFTER + (document.hidden ? 60_000 : 0);
    const isStale = !this.#isLocked && (this.#failure !== null || isLate);
    const reason = this.#failure?.message ?? "The server is not answering.";
    const outdated = `Out of date. ${reason} What you see is ${age(silence)} old.`;
    const warning = this.#hasData ? outdated : reason;
    patch(document.getElementById("staleness"), isStale && warning);
    patch(document.getElementById("connection"), !this.#isLocked && (isStale ? "Offline" : "Live"));
    this.#screen.markStale(isStale);
  }
}
