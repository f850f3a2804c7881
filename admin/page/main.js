// Signs in, draws the frame, and shows the page that the address names.
import { call, hasSession, sessionChanged, signIn, signOut } from "./api.js";
import { box, code, fill, h, icon, muted, paragraph } from "./dom.js";
import { forgetDrafts } from "./drafts.js";
import { adoptDialect, capital, personName } from "./format.js";
import { continueAppCreation } from "./github_app.js";
import { agentsPage } from "./page_agents.js";
import { connectionsPage } from "./page_connections.js";
import { historyPage } from "./page_history.js";
import { mcpPage } from "./page_mcp.js";
import { peoplePage } from "./page_people.js";
import { playgroundPage } from "./page_playground.js";
import { repositoriesPage } from "./page_repositories.js";
import { rulesPage } from "./page_rules.js";
import { sandboxPage } from "./page_sandbox.js";
import { schedulesPage } from "./page_schedules.js";
import { settingsPage } from "./page_settings.js";
import { setupPage } from "./page_setup.js";
import { threadsPage } from "./page_threads.js";
import { usagePage } from "./page_usage.js";
import { button, copyable, dismissToast, errorNote, linkButton, note, pageHeading, toastError } from "./ui.js";

/** @type {{name: import("./dom.js").IconName, title: string, group: string, draw: (view: View) => Child, forMembers?: boolean}[]} */
const PAGES = [
  { name: "threads", title: "Threads", group: "Activity", draw: threadsPage, forMembers: true },
  { name: "playground", title: "Playground", group: "Activity", draw: playgroundPage },
  { name: "schedules", title: "Schedules", group: "Activity", draw: schedulesPage },
  { name: "usage", title: "Usage", group: "Activity", draw: usagePage },
  { name: "history", title: "History", group: "Activity", draw: historyPage },
  { name: "agents", title: "Agents", group: "Access", draw: agentsPage },
  { name: "repositories", title: "Repositories", group: "Access", draw: repositoriesPage },
  { name: "people", title: "People", group: "Access", draw: peoplePage },
  { name: "sandbox", title: "Sandbox", group: "Access", draw: sandboxPage },
  { name: "mcp", title: "MCP servers", group: "Access", draw: mcpPage },
  { name: "rules", title: "Rules", group: "Access", draw: rulesPage },
  { name: "setup", title: "Set-up", group: "Service", draw: setupPage },
  { name: "connections", title: "Connections", group: "Service", draw: connectionsPage },
  { name: "settings", title: "Settings", group: "Service", draw: settingsPage },
];

const app = /** @type {HTMLElement} */ (document.getElementById("app"));
const sidebar = h("header", { class: "sidebar" });
const banner = box("banner");
const content = box("stack page");
const frame = box("frame", sidebar, h("main", {}, banner, content));
let visit = new AbortController();

const brand = () => box("brand", h("img", { src: "/logo.svg", alt: "" }), "Thimble");

/** @type {(session: Session) => typeof PAGES} */
const pagesFor = (session) => PAGES.filter((page) => session.may_configure || page.forMembers);

function address() {
  const [, name, ...rest] = location.hash.split("/");
  return { name, path: rest.join("/") };
}

/** @type {(title: string, ...content: Child[]) => void} */
function showAlone(title, ...content) {
  visit.abort();
  document.title = `${title} · Thimble`;
  fill(app, h("main", { class: "alone" }, box("card stack", brand(), h("h1", {}, title), content)));
}

/** @param {unknown} [error] */
function showSignIn(error) {
  showAlone(
    "Sign in",
    Boolean(error) && errorNote(error),
    paragraph("Send Thimble the direct message ", code("login"), " in Slack, or run this on its machine:"),
    copyable("thimble login"),
    paragraph(muted("Either gives you a link that works once, for 15 minutes.")),
  );
}

/** @param {Session} session */
function navigation(session) {
  const pages = pagesFor(session);
  /** @param {(typeof PAGES)[number]} page */
  const link = ({ name, title }) =>
    h("a", { href: `#/${name}`, "aria-current": name === address().name && "page" }, icon(name), title);
  const groups = [...new Set(pages.map((page) => page.group))];
  return h(
    "nav",
    { "aria-label": "Pages", click: dismissToast },
    groups.map((group) => [box("group", group), pages.filter((page) => page.group === group).map(link)]),
  );
}

/** @param {Session} session */
function drawFrame(session) {
  const menu = button([icon("menu"), "Menu"], () => (menu.ariaExpanded = String(menu.ariaExpanded !== "true")), "menu");
  menu.ariaExpanded = "false";
  const who = box(
    "grow",
    h("strong", {}, personName(session.person, session.name)),
    box("hint", capital(session.role)),
  );
  fill(
    sidebar,
    button("Skip to the page", () => content.querySelector("h1")?.focus(), "skip"),
    brand(),
    menu,
    box(
      "drawer",
      navigation(session),
      box(
        "account",
        who,
        button("Sign out", () => signOut().then(forgetDrafts), "quiet"),
      ),
    ),
  );
  const resume = () => call("agent.resume").then(sessionChanged);
  const paused = box("grow", h("strong", {}, "Every agent is paused."), " Nothing runs until an admin resumes them.");
  fill(banner, session.paused && note("warn", box("row", paused, session.may_configure && button("Resume", resume))));
  if (!frame.isConnected) fill(app, frame);
}

/** @param {Session} session */
function showPage(session) {
  visit.abort();
  visit = new AbortController();
  const { name, path } = address();
  const page = pagesFor(session).find((each) => each.name === name);
  const missing = () =>
    pageHeading("No such page", "The address is wrong, or the page is for admins.", linkButton("#/threads", "Threads"));
  document.title = `${page?.title ?? "No such page"} · Thimble`;
  fill(content, page ? page.draw({ path, session, signal: visit.signal }) : missing());
  scrollTo(0, 0);
  content.querySelector("h1")?.focus({ preventScroll: true });
}

/** A new installation opens on its checklist. @param {Session} session */
async function firstPage(session) {
  const unused = session.may_configure && (await call("thread.list", { limit: 1 })).length === 0;
  return unused ? "#/setup" : "#/threads";
}

let latest = 0;
let mayConfigure = false;

/** @param {{keepPage?: boolean}} [options] */
async function show({ keepPage } = {}) {
  const mine = ++latest;
  // At once, since what the old page is waiting for may hold the connections that the new one needs.
  if (!keepPage) visit.abort();
  if (!hasSession()) return showSignIn();
  try {
    const session = await call("session.get");
    if (!address().name) history.replaceState(null, "", await firstPage(session));
    if (mine !== latest) return;
    adoptDialect(session);
    drawFrame(session);
    if (!keepPage || visit.signal.aborted || mayConfigure !== session.may_configure) showPage(session);
    mayConfigure = session.may_configure;
  } catch (error) {
    if (mine === latest) showAlone("Cannot load this page", errorNote(error), button("Try again", show, "primary"));
  }
}

async function open() {
  const token = /^#login=(.*)/.exec(location.hash)?.[1];
  if (token !== undefined) {
    history.replaceState(null, "", "/");
    try {
      await signIn(token);
    } catch (error) {
      if (!hasSession()) return showSignIn(error);
      toastError(error);
    }
  }
  await show();
}

addEventListener("hashchange", open);
addEventListener("pagehide", () => visit.abort());
addEventListener("pageshow", (event) => event.persisted && show());
addEventListener("sessionchange", () => show({ keepPage: true }));
addEventListener("storage", () => show({ keepPage: true }));
if (hasSession()) await continueAppCreation().catch(toastError);
await open();
