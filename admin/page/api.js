// The admin API, and the session that signs its requests.

const SESSION_KEY = "thimble.session";
const TIMEOUT_MS = 300_000;

export class Refusal extends Error {
  /** @param {Problem} problem */
  constructor(problem) {
    super(problem.reason);
    this.problem = problem;
  }
}

/** The person has answered no to a question, which needs no message. */
export class Declined extends Error {}

/** @type {(error: unknown) => Problem} */
export const problemOf = (error) =>
  error instanceof Refusal ? error.problem : { code: "failed", reason: String(error), next: "Reload the page." };

/** For input that the page can tell is wrong. @type {(reason: string, next?: string, field?: string) => Refusal} */
export const invalid = (reason, next, field) => new Refusal({ code: "invalid", reason, next, field });

/** @type {(reason: string) => Refusal} */
const unavailable = (reason) =>
  new Refusal({ code: "unavailable", reason, next: "Check that `thimble serve` is running and can be reached." });

export const hasSession = () => localStorage.getItem(SESSION_KEY) !== null;

/** Has the frame of the page read the session again: who is signed in, and whether agents are paused. */
export const sessionChanged = () => dispatchEvent(new Event("sessionchange"));

/** @param {string} token from a sign-in link */
export async function signIn(token) {
  localStorage.setItem(SESSION_KEY, (await call("session.begin", { token })).token);
}

export async function signOut() {
  await call("session.end");
  forgetSession();
}

function forgetSession() {
  localStorage.removeItem(SESSION_KEY);
  sessionChanged();
}

/** @type {(route: string, body: BodyInit, signal?: AbortSignal, keepalive?: boolean) => Promise<Response>} */
async function post(route, body, signal, keepalive) {
  const session = localStorage.getItem(SESSION_KEY);
  const response = await fetch(`/api/${route}`, {
    method: "POST",
    body,
    keepalive,
    headers: { "Content-Type": "application/json", ...(session && { Authorization: `Bearer ${session}` }) },
    signal: AbortSignal.any([AbortSignal.timeout(TIMEOUT_MS), ...(signal ? [signal] : [])]),
  }).catch(() => Promise.reject(unavailable("Thimble did not answer")));
  if (response.ok) return response;
  if (response.status === 401 && route !== "session.begin" && hasSession()) forgetSession();
  const reply = await response.json().catch(() => null);
  throw reply?.error?.code ? new Refusal(reply.error) : unavailable(`a proxy answered with HTTP ${response.status}`);
}

/** @type {<Name extends keyof Routes>(route: Name, args?: object, signal?: AbortSignal) => Promise<Routes[Name]>} */
export const call = async (route, args = {}, signal) => (await post(route, JSON.stringify(args), signal)).json();

/** Arrives even if the tab is closing. Nobody waits for its answer. @type {(route: string, args: object) => void} */
export const notify = (route, args) => void post(route, JSON.stringify(args), undefined, true).catch(() => {});

/** @type {(route: "file.get" | "history.export", args: object) => Promise<Blob>} */
export const fetchBytes = async (route, args) => (await post(route, JSON.stringify(args))).blob();

/** @type {(file: File) => Promise<StoredFile>} */
export const upload = async (file) => ({ ...(await (await post("file.add", file)).json()), name: file.name });

/** @type {(ms: number) => Promise<void>} */
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
