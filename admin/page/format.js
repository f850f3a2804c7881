// Numbers, times and names, as people read them.
import { h } from "./dom.js";

let pullName = "pull request";

/** @param {Session} session */
export function adoptDialect(session) {
  pullName = session.pull_name;
}

/** The page's own words, with the forge's name for a pull request. @param {string} text */
export const dialect = (text) =>
  text.replaceAll("pull request", pullName).replaceAll("Pull request", capital(pullName));

/** @param {{number: number, url: string}} pull */
export const pullNumber = ({ number, url }) => `${url.includes("/merge_requests/") ? "!" : "#"}${number}`;

/** @type {(value: number) => string} */
export const count = (value) => value.toLocaleString("en-US", { maximumFractionDigits: 1 });

/** @type {(amount: number) => string} */
export const dollars = (amount) =>
  amount > 0 && amount < 0.005 ? "<$0.01" : amount.toLocaleString("en-US", { style: "currency", currency: "USD" });

/** @param {number} ms */
export function duration(ms) {
  if (ms > 0 && ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 60_000) return `${count(ms / 1000)} s`;
  return ms < 7_200_000 ? `${count(ms / 60_000)} min` : `${count(ms / 3_600_000)} h`;
}

/** @param {number} bytes */
export function size(bytes) {
  if (bytes < 1024) return `${bytes} B`;
  return bytes < 1024 ** 2 ? `${count(bytes / 1024)} KiB` : `${count(bytes / 1024 ** 2)} MiB`;
}

/** @param {number} ms */
export function moment(ms) {
  const date = new Date(ms);
  const sameYear = date.getFullYear() === new Date().getFullYear();
  const shown = date.toLocaleString(undefined, {
    year: sameYear ? undefined : "numeric",
    month: "short",
    day: "numeric",
    hour: "numeric",
    minute: "2-digit",
  });
  return h("time", { datetime: date.toISOString(), title: date.toISOString() }, shown);
}

/** @type {(text: string) => string} */
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** A message may begin with a name, whose spelling must stay. @type {(text: string) => string} */
export const sentence = (text) => (/^[a-z]+ /.test(text) ? capital(text) : text);

/** @type {(id: string, name?: string | null) => string} */
export const personName = (id, name) =>
  name && name !== id ? name : capital(id.replace(/^slack:/, "").replace(/^(schedule|alert):/, "$1 "));
