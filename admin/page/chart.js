// A bar for each day, in plain elements, so that its text keeps its size at any width.
import { box, h } from "./dom.js";

/** The least of 1, 2 or 5 times a power of ten that holds the value. @param {number} value */
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 5].find((factor) => factor * power >= value) ?? 10);
}

/** @type {(day: string) => string} */
export const dayName = (day) =>
  new Date(day).toLocaleDateString(undefined, { month: "short", day: "numeric", timeZone: "UTC" });

/**
 * @param {{title: string, colour: string, least: number, format: (value: number) => string}} chart `least` is the
 *   lowest top of its scale
 * @param {{day: string, value: number}[]} points
 */
export function barChart({ title, colour, least, format }, points) {
  const most = Math.max(...points.map((point) => point.value));
  const top = roundUp(Math.max(most, least));
  const bars = points.map(({ day, value }) => {
    const bar = h("div", { class: value > 0 ? "bar used" : "bar", title: `${dayName(day)}: ${format(value)}` });
    bar.style.setProperty("--share", `${(100 * value) / top}%`);
    return bar;
  });
  const scale = [top, top / 2, 0].map((value) => h("span", {}, format(value)));
  const days = [0, points.length >> 1, points.length - 1].map((at) => h("span", {}, dayName(points[at].day)));
  return h(
    "div",
    { class: `chart ${colour}`, role: "img", "aria-label": `${title} by day; the most in one day is ${format(most)}` },
    box("scale", scale),
    box("bars", bars),
    box("days", days),
  );
}
