// What a server with a token shows to someone who has not given it.

import { h } from "./dom.js";
import { actionForm, field } from "./forms.js";

export function signInView({ wasSignedIn, hasDraft }, signIn) {
  const token = h("input", {
    type: "password",
    name: "token",
    required: true,
    autocomplete: "current-password",
    autofocus: true,
  });
  return h(
    "section.card.welcome.sign-in",
    h("h1", "Sign in"),
    wasSignedIn &&
      h(
        "p.callout",
        "You were signed out because the server restarted or your sign-in expired.",
        hasDraft && " The reason that you were typing is kept.",
      ),
    h("p.muted", "Enter the token that this server was started with."),
    actionForm(field("Token", token), h("button.accent", "Sign in"), (values) =>
      signIn(values.token.trim()),
    ),
  );
}
