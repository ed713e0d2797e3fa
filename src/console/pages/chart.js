// A line chart of the last two minutes.
import { card, element, fill } from "./dom.js";

export const SPAN_MS = 120_000;
const [WIDTH, HEIGHT, LEFT, TOP, BOTTOM] = [520, 190, 62, 8, 168];

function shape(name, attributes, text = "") {
  const node = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  node.textContent = text;
  return node;
}

function roundUp(number) {
  const unit = 10 ** Math.floor(Math.log10(number));
  return unit * [1, 2, 4, 6, 8, 10].find((step) => step * unit >= number);
}

// A value that is not known leaves a gap.
function pathOf(samples, key, x, y) {
  return samples
    .map((sample, place) => {
      if (!Number.isFinite(sample[key])) return "";
      const point = `${x(sample.time).toFixed(1)} ${y(sample[key]).toFixed(1)}`;
      return Number.isFinite(samples[place - 1]?.[key]) ? `L${point}` : `M${point}h1`;
    })
    .join("");
}

function grid(top, span, y, show) {
  const lines = [0, top / 2, top].flatMap((value) => [
    shape("line", { x1: LEFT, x2: WIDTH, y1: y(value), y2: y(value) }),
    shape("text", { x: LEFT - 6, y: y(value) + 4, "text-anchor": "end" }, show(value)),
  ]);
  const start = shape("text", { x: LEFT, y: HEIGHT - 4 }, `${Math.round(span / 1000)} s ago`);
  return [...lines, start, shape("text", { x: WIDTH, y: HEIGHT - 4, "text-anchor": "end" }, "now")];
}

// `series` has the title of each key that the samples have, beside `time`.
export function chart(title, series, show) {
  const picture = shape("svg", {
    class: "chart",
    viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
    role: "img",
    "aria-label": `${title} over time`,
  });
  const legend = element("div.bar");
  const keys = Object.keys(series);
  function draw(samples) {
    const now = samples.at(-1)?.time ?? 0;
    const span = Math.max(now - (samples[0]?.time ?? 0), SPAN_MS / 4);
    const top = roundUp(
      Math.max(1, ...samples.flatMap((sample) => keys.map((key) => sample[key] || 0))),
    );
    const x = (time) => WIDTH - ((now - time) / span) * (WIDTH - LEFT);
    const y = (value) => BOTTOM - (value / top) * (BOTTOM - TOP);
    const lines = keys.map((key, place) =>
      shape("path", { class: `series-${place}`, d: pathOf(samples, key, x, y) }),
    );
    fill(picture, grid(top, span, y, show), lines);
    fill(
      legend,
      keys.map((key, place) =>
        element(`span.series-${place}`, {}, `● ${series[key]} ${show(samples.at(-1)?.[key])}`),
      ),
    );
  }
  draw([]);
  return { node: card(title, legend, picture), draw };
}
