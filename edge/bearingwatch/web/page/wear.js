// A channel's wear: how it stands, and its growth through the unit's whole life.

import { axis, colour, cover, draw, line, localTime } from "./chart.js";
import { $, duration, figure, reading, show, words } from "./dom.js";
import { isStale, unitParameter } from "./state.js";
import { trendReader, withGaps } from "./stored.js";

const WHOLE_LIFE_HOURS = 24 * 3650;
const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const readTrend = trendReader($("life"));
const time = (hours) => duration(3600 * hours);

export function showWear({ result: { wear } }) {
  if (!wear) return show($("wear"));
  const { stage, growth_db, limit_db, rate_db_per_hour, hours_to_limit, onset_hours, running_hours } = wear;
  show(
    $("wear"),
    reading("Stage", isStale() ? "No live data" : wear.stale ? `Unknown, was ${stage}` : words(stage)),
    reading("Growth", growth_db.toFixed(1), `of ${limit_db.toFixed(0)} dB`),
    stage !== "steady" && rate_db_per_hour !== null && reading("Rate", figure(rate_db_per_hour), "dB/h"),
    onset_hours !== null && reading("Onset after", time(onset_hours)),
    hours_to_limit && reading("Limit in", hours_to_limit.map(time).join(" to ")),
    running_hours !== null && reading("Has run", time(running_hours)),
    wear.revolutions !== null && reading("Revolutions", whole.format(wear.revolutions)),
  );
}

export async function drawLife({ result: { channel, wear }, status }, force) {
  const query = { channel, hours: WHOLE_LIFE_HOURS, ...unitParameter(status.motor_id) };
  const points = await readTrend(query, wear?.running_hours > 1 ? 60000 : 10000, force);
  if (!points) return;
  if (points.every((each) => each.growth_db === null)) return cover($("life"), "This unit has not run yet.");
  const shown = withGaps(points);
  const curve = line({
    x: shown.map((each) => localTime(each.time)),
    y: shown.map((each) => each.growth_db ?? null),
    hovertemplate: "%{x}, %{y:.1f} dB<extra></extra>",
  });
  const onset = wear?.onset_time && localTime(wear.onset_time);
  const shapes = [
    wear &&
      marker({ xref: "paper", x0: 0, x1: 1, y0: wear.limit_db, y1: wear.limit_db }, "danger-fill", {
        text: " Limit",
        textposition: "start",
      }),
    onset &&
      marker({ yref: "paper", y0: 0, y1: 1, x0: onset, x1: onset }, "cursor", {
        text: " Onset",
        textposition: "end",
        textangle: 0,
        xanchor: "left",
      }),
  ];
  draw($("life"), JSON.stringify(query), [curve], {
    xaxis: axis("", { type: "date", nticks: 8, tickangle: 0 }),
    yaxis: axis("Growth, dB", { rangemode: "tozero" }),
    shapes: shapes.filter(Boolean),
  });
}

const marker = (place, name, label) => ({
  type: "line",
  ...place,
  line: { color: colour(name), width: 1.2, dash: "dash" },
  label: { ...label, yanchor: "top", font: { color: colour("quiet") } },
});
