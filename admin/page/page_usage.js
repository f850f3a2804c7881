import { call } from "./api.js";
import { barChart, dayName } from "./chart.js";
import { box, code, h, muted } from "./dom.js";
import { count, dollars } from "./format.js";
import { settingsForm } from "./settings.js";
import { badge, card, disclosure, empty, pageHeading, region, table } from "./ui.js";
import { monthReport } from "./usage_month.js";

const DAYS = 30;
const DAY_MS = 86_400_000;
const WARN_AT = 0.8;

/** @type {(value: number) => string} */
const minutes = (value) => `${count(value)} min`;

/** @type {(title: string, budget: Budget, format: (value: number) => string) => HTMLElement} */
function budgetTile(title, { used, limit }, format) {
  const share = limit ? used / limit : 0;
  const warning = share >= 1 ? badge("bad", "Used up") : share >= WARN_AT && badge("warn", "Nearly used up");
  return box(
    "card tile",
    box("row", box("grow muted", title), warning),
    box("figure", format(used)),
    h("progress", {
      max: 1,
      value: share,
      "aria-label": title,
      class: share >= WARN_AT && (share >= 1 ? "bad" : "warn"),
    }),
    box("hint", limit ? `of ${format(limit)} this month` : "this month, with no limit"),
  );
}

/** @param {Usage["days"]} days */
function charts(days) {
  const span = Array.from({ length: DAYS }, (_, at) => {
    const day = new Date(Date.now() - (DAYS - 1 - at) * DAY_MS).toISOString().slice(0, 10);
    return days.find((row) => row.day === day) ?? { day, cost_micros: 0, code_ms: 0 };
  });
  /** @type {(chart: Parameters<typeof barChart>[0], pick: (row: Spend) => number) => HTMLElement} */
  const chartCard = (chart, pick) => {
    const points = span.map((row) => ({ day: row.day, value: pick(row) }));
    const total = points.reduce((sum, point) => sum + point.value, 0);
    const rows = points.filter((point) => point.value > 0).map(({ day, value }) => [dayName(day), chart.format(value)]);
    return card(
      { title: chart.title, lead: `${chart.format(total)} in the last ${DAYS} days` },
      barChart(chart, points),
      rows.length > 0 && disclosure("See the figures", table(["Day (UTC)", `>${chart.title}`], rows.reverse())),
    );
  };
  return box(
    "columns",
    chartCard({ title: "Model cost", colour: "model", least: 0.1, format: dollars }, (row) => row.cost_micros / 1e6),
    chartCard({ title: "Code time", colour: "run", least: 1, format: minutes }, (row) => row.code_ms / 60_000),
  );
}

async function report() {
  const usage = await call("usage.get");
  const { budgets, days, models } = usage;
  const nothing = () => empty("Nothing yet", muted(`This covers the last ${DAYS} days.`));
  const modelRows = models.map((row) => [
    code(row.model),
    ...[row.requests, row.input_tokens + row.cache_write_tokens, row.cache_read_tokens, row.output_tokens].map(count),
    dollars(row.cost_micros / 1e6),
  ]);
  return [
    box(
      "tiles",
      budgetTile("Coding sessions", budgets.sessions, count),
      budgetTile("Model spend", budgets.model_usd, dollars),
      budgetTile("Code run time", budgets.code_min, minutes),
    ),
    charts(days),
    monthReport(usage),
    card(
      { title: "Models", lead: ["Costs are worked out from the prices in ", code("model_prices"), "."] },
      table(["Model", ">Requests", ">Tokens in", ">From cache", ">Tokens out", ">Cost"], modelRows, nothing()),
    ),
  ];
}

export function usagePage() {
  const usage = region(report);
  return [
    pageHeading("Usage", "What Thimble has cost, and what came of it. Months and days are in UTC."),
    usage,
    card(
      { title: "Budgets", lead: "Admins get a direct message at 80%." },
      settingsForm(["session_cap", "model_budget_usd", "code_budget_min"], usage.reload),
    ),
  ];
}
