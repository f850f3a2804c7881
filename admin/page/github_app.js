// Creating a GitHub App from a manifest: the browser posts a form to GitHub, and comes back with a code.
import { call } from "./api.js";
import { box, h, outsideLink, paragraph } from "./dom.js";
import { tell } from "./forms.js";

const FORM_KEY = "thimble.github-app";

/** Where a form may go is fixed when the page loads, and the service has only now learnt it. So load it again.
 * @param {{organization: string, url?: string, api_url?: string}} wanted */
export async function beginAppCreation(wanted) {
  const form = await call("github.begin_app", { ...wanted, redirect_url: `${location.origin}/` });
  sessionStorage.setItem(FORM_KEY, JSON.stringify(form));
  location.reload();
}

/** @param {Routes["github.begin_app"]} prepared */
function leaveForGitHub({ action, manifest }) {
  const form = h("form", { method: "post", action }, h("input", { type: "hidden", name: "manifest", value: manifest }));
  document.body.appendChild(form).submit();
}

/** @param {URLSearchParams} reply */
async function finish(reply) {
  history.replaceState(null, "", "/#/setup");
  const app = await call("github.finish_app", { code: reply.get("code"), state: reply.get("state") });
  tell(
    "Your GitHub App is connected",
    app.removed_token && paragraph("The token that was saved before is removed. Revoke it where it was made."),
    paragraph("Now install it on the repositories that Thimble may be granted. You can change them on GitHub later."),
    box("row", outsideLink(app.install_url, "Install the App", "button primary")),
  );
}

/** Takes the next step, if this load of the page is part of creating an App. */
export async function continueAppCreation() {
  const prepared = sessionStorage.getItem(FORM_KEY);
  const reply = new URLSearchParams(location.search);
  sessionStorage.removeItem(FORM_KEY);
  if (prepared) leaveForGitHub(JSON.parse(prepared));
  else if (reply.has("code")) await finish(reply);
}
