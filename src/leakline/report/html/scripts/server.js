// The routes of `leakline serve`. Addresses are relative, so the page works behind a path prefix.

/** A ruling on a very large incident takes a while, and would go on if the page gave up. */
const [READ_TIMEOUT, ACTION_TIMEOUT] = [60_000, 600_000];

/** The server wants a token. */
export class SignInNeeded extends Error {}

/** What a form is about has changed since it was shown. */
export class StaleForm extends Error {}

export class Server {
  /** The data of one view. See server/page.py. */
  ask(view, query = {}) {
    const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
    return this.#request("GET", `api/page/${view}?${new URLSearchParams(given)}`);
  }

  /** `kind` is "incidents" or "findings". */
  decide(kind, id, ruling) {
    return this.#request("POST", `api/${kind}/${encodeURIComponent(id)}/decision`, ruling);
  }

  undo(kind, id, revision) {
    return this.#request("POST", `api/${kind}/${encodeURIComponent(id)}/undo`, { revision });
  }

  releaseIncident(id, release) {
    return this.#request("POST", `api/incidents/${encodeURIComponent(id)}/release`, release);
  }

  releaseSession(session_id, release) {
    return this.#request("POST", "api/quarantine/release", { session_id, ...release });
  }

  acknowledge(id) {
    return this.#request("POST", `api/gaps/${encodeURIComponent(id)}/acknowledge`, {});
  }

  signIn(token) {
    return this.#request("POST", "api/session", { token });
  }

  signOut() {
    return this.#request("DELETE", "api/session");
  }

  async #request(method, path, body) {
    const unanswered = () => {
      throw new Error("The server did not answer.");
    };
    const response = await fetch(path, {
      method,
      body: body && JSON.stringify(body),
      // Another site cannot add this header without the server's consent.
      headers: { "X-Leakline": "1", ...(body && { "Content-Type": "application/json" }) },
      cache: "no-store",
      signal: AbortSignal.timeout(method === "GET" ? READ_TIMEOUT : ACTION_TIMEOUT),
    }).catch(unanswered);
    if (response.ok) return response.status === 204 ? null : response.json().catch(unanswered);
    const problem = await response.json().catch(() => null);
    const Failure = { 401: SignInNeeded, 409: StaleForm }[response.status] ?? Error;
    throw new Failure(problem?.message ?? `The server answered ${response.status}.`);
  }
}
