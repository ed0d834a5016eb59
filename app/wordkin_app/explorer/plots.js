// Charts, drawn by Plotly.
import { failure, fill, h } from "./dom.js";

const FONT = { family: "system-ui, sans-serif", size: 13 };
const LINE = 17; // a label's height, in pixels
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
// Plotly reads its labels as a small HTML.
const asText = (word) => word.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
let loading;

function plotly() {
  loading ??= new Promise((resolve, reject) => {
    const onerror = () => reject(new Error("The chart library could not be loaded."));
    document.head.append(h("script", { src: "static/plotly/plotly.min.js", onload: () => resolve(window.Plotly), onerror }));
  });
  return loading;
}

async function draw(element, traces, layout, config) {
  const Plotly = await plotly();
  await new Promise(requestAnimationFrame); // by then it is on the page, and has a size
  if (!element.isConnected) return null;
  const clear = { paper_bgcolor: "#0000", plot_bgcolor: "#0000", showlegend: false, font: { ...FONT, color: colour("text") } };
  await Plotly.react(element, traces, { ...clear, ...layout }, { responsive: true, displayModeBar: false, showTips: false, ...config });
  return Plotly;
}

export function forgetPlots(parent) {
  parent.querySelectorAll(".js-plotly-plot").forEach((plot) => window.Plotly.purge(plot));
}

/** Each label takes the first free side of its point. One that has none is left out until a zoom makes room. */
function placeLabels(element, points) {
  const { xaxis, yaxis } = element.layout;
  const [width, height] = [element.clientWidth, element.clientHeight];
  const along = (value, [low, high]) => (value - low) / (high - low);
  const pixels = points.map(({ x, y }) => [along(x, xaxis.range) * width, (1 - along(y, yaxis.range)) * height]);
  const taken = pixels.map(([x, y]) => [x - 3, y - 3, x + 3, y + 3]);
  const ruler = document.createElement("canvas").getContext("2d");
  return points.flatMap((point, at) => {
    const text = point.word.length > 32 ? `${point.word.slice(0, 31)}…` : point.word;
    ruler.font = `${point.main ? "bold " : ""}${FONT.size}px ${FONT.family}`;
    const [[x, y], half] = [pixels[at], ruler.measureText(text).width / 2 + 3];
    // A main word's label goes above or below it, clear of the outline, and may cover a dot.
    const sides = point.main ? [[0, -LINE], [0, LINE], [half + 7, 0], [-half - 7, 0]] : [[half + 5, 0], [-half - 5, 0], [0, -LINE + 3], [0, LINE - 3], [half, -LINE + 3], [-half, LINE - 3]];
    for (const [dx, dy] of sides) {
      const box = [x + dx - half, y + dy - LINE / 2, x + dx + half, y + dy + LINE / 2];
      const inside = box[0] >= 0 && box[1] >= 0 && box[2] <= width && box[3] <= height;
      const blocked = taken.some((other, n) => !(point.main && n < points.length) && box[0] < other[2] && other[0] < box[2] && box[1] < other[3] && other[1] < box[3]);
      if (inside && !blocked) {
        taken.push(box);
        const font = { color: colour(point.main ? "warm" : "text"), weight: point.main ? 700 : 400 };
        return [{ x: point.x, y: point.y, xshift: dx, yshift: -dy, text: asText(text), showarrow: false, font, captureevents: true, name: `${at}` }];
      }
    }
    return [];
  });
}

/** `points` are {word, x, y, main}, the most important first. `outline` is a list of [x, y]. */
export function wordMap(description, points, onPick, outline = []) {
  const element = h("div", { class: "plot", role: "img", "aria-label": description });
  const dots = {
    x: points.map((point) => point.x),
    y: points.map((point) => point.y),
    hovertext: points.map((point) => asText(point.word)),
    hoverinfo: "text",
    mode: "markers",
    marker: { size: points.map((point) => (point.main ? 11 : 7)), color: points.map((point) => colour(point.main ? "warm" : "accent")), line: { width: 0 } },
  };
  const lines = { x: outline.map(([x]) => x), y: outline.map(([, y]) => y), mode: "lines", hoverinfo: "skip", line: { color: colour("muted"), width: 1, dash: "dot" } };
  const axis = (values) => {
    const [low, high] = [Math.min(...values), Math.max(...values)];
    const room = 0.12 * (high - low || 1);
    return { visible: false, range: [low - room, high + room] };
  };
  const layout = () => ({ xaxis: axis([...dots.x, ...lines.x]), yaxis: axis([...dots.y, ...lines.y]) });
  const frame = { ...layout(), dragmode: "pan", hovermode: "closest", margin: { l: 0, r: 0, t: 0, b: 0 } };
  const ready = draw(element, [lines, dots], frame, { scrollZoom: true }).then((Plotly) => {
    if (!Plotly) return null;
    const label = () => Plotly.relayout(element, { annotations: placeLabels(element, points) });
    element.on("plotly_relayout", (change) => change.annotations || label());
    element.on("plotly_click", (event) => onPick(points[event.points[0].pointIndex].word));
    element.on("plotly_clickannotation", (event) => onPick(points[event.annotation.name].word));
    return label().then(() => Plotly);
  });
  ready.catch((error) => fill(element, failure(error)));

  // The buttons do for a keyboard or a finger what the wheel and dragging do.
  const button = (text, name, ranges) => h("button", { "aria-label": name, onclick: async () => (await ready).relayout(element, ranges()) }, text);
  const move = (zoom, dx, dy) => () => {
    const moved = ([low, high], by) => [-1, 1].map((side) => (low + high) / 2 + (high - low) * (by + (side * zoom) / 2));
    return { "xaxis.range": moved(element.layout.xaxis.range, dx), "yaxis.range": moved(element.layout.yaxis.range, dy) };
  };
  const moves = [["+", "Zoom in", 0.7, 0, 0], ["−", "Zoom out", 1 / 0.7, 0, 0], ["←", "Left", 1, -0.2, 0], ["→", "Right", 1, 0.2, 0], ["↑", "Up", 1, 0, 0.2], ["↓", "Down", 1, 0, -0.2]];
  const buttons = moves.map(([text, name, ...how]) => button(text, name, move(...how)));
  return [element, h("div", { class: "row" }, buttons, button("Reset", null, layout))];
}

export const lossChart = () => h("div", { class: "plot low", role: "img", "aria-label": "The loss of each epoch" });

export function drawLoss(element, loss) {
  const axis = (text) => ({ title: { text }, gridcolor: colour("line"), zeroline: false, fixedrange: true });
  const curve = { x: loss.map((_, at) => at + 1), y: loss, mode: loss.length > 40 ? "lines" : "lines+markers", line: { color: colour("accent") } };
  const layout = { xaxis: { ...axis("Epoch"), dtick: loss.length < 12 ? 1 : undefined }, yaxis: axis("Loss"), margin: { l: 60, r: 10, t: 10, b: 45 } };
  draw(element, [curve], layout).catch((error) => fill(element, failure(error)));
}
