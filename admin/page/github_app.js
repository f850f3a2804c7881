// Creating a GitHub App from a manifest: the browser posts a form to GitHub, and comes back with a code.
import { call } from "./api.js";
import { box, h, outsideLink, paragraph } from "./dom.js";
import { tell } from "./forms.js";

const INTENT_KEY = "thimble.github-app";

/** The forge that a form may go to is fixed when the page loads, and it may just have changed. So load it again.
 * @param {string} organization */
export function beginAppCreation(organization) {
  sessionStorage.setItem(INTENT_KEY, organization);
  location.reload();
}

/** @param {string} organization */
async function leaveForGitHub(organization) {
  const { action, manifest } = await call("github.begin_app", { organization, redirect_url: `${location.origin}/` });
  const form = h("form", { method: "post", action }, h("input", { type: "hidden", name: "manifest", value: manifest }));
  document.body.appendChild(form).submit();
}

/** @param {URLSearchParams} reply */
async function finish(reply) {
  history.replaceState(null, "", "/#/setup");
  const app = await call("github.finish_app", { code: reply.get("code"), state: reply.get("state") });
  tell(
    "Your GitHub App is connected",
    paragraph("Now install it on the repositories that Thimble may be granted. You can change them on GitHub later."),
    box("row", outsideLink(app.install_url, "Install the App", "button primary")),
  );
}

/** Takes the next step, if this load of the page is part of creating an App. */
export async function continueAppCreation() {
  const organization = sessionStorage.getItem(INTENT_KEY);
  const reply = new URLSearchParams(location.search);
  sessionStorage.removeItem(INTENT_KEY);
  if (organization !== null) await leaveForGitHub(organization);
  else if (reply.has("code")) await finish(reply);
}
