// Words as labelled points on a plane.
import { failure, fill, h } from "./dom.js";
import { FONT, asText, colour, draw } from "./plots.js";

const LINE = 17; // a label's height, in pixels
const LONGEST_LABEL = 28; // characters
const MOST_LABELS = 90;
const MOST_TRIED = 1500;
const SIDES = [[1, 0], [-1, 0], [0, -1], [0, 1], [1, -1], [-1, 1], [-1, -1], [1, 1]];

const overlap = (a, b) => a[0] < b[2] && b[0] < a[2] && a[1] < b[3] && b[1] < a[3];

/**
 * Labels go to the points in order, each to the nearest free place. Among a few points, none is labelled once a more
 * important one has found no place. In a `crowd`, that one is passed over. A zoom makes room for more.
 */
function placeLabels(element, points, crowd) {
  const { xaxis, yaxis } = element.layout;
  const [width, height] = [element.clientWidth, element.clientHeight];
  const along = (value, [low, high]) => (value - low) / (high - low);
  const isInside = ([left, top, right, bottom]) => left >= 0 && top >= 0 && right <= width && bottom <= height;
  const inView = points
    .map((point, at) => ({ point, at, x: along(point.x, xaxis.range) * width, y: (1 - along(point.y, yaxis.range)) * height }))
    .filter(({ x, y }) => isInside([x, y, x, y]));
  const ruler = document.createElement("canvas").getContext("2d");
  const [taken, labels] = [[], []];
  for (const { point, at, x, y } of inView.slice(0, MOST_TRIED)) {
    const text = point.label.length > LONGEST_LABEL ? `${point.label.slice(0, LONGEST_LABEL - 1)}…` : point.label;
    ruler.font = `${point.main ? "bold " : ""}${FONT.size}px ${FONT.family}`;
    const half = ruler.measureText(text).width / 2 + (crowd ? 8 : 3);
    const boxAt = ([dx, dy]) => [x + dx - half, y + dy - LINE / 2 - 6 * crowd, x + dx + half, y + dy + LINE / 2 + 6 * crowd];
    const ring = (step) => SIDES.map(([side, up]) => [side * (half + 6 + step * 8), up * (LINE - 1 + step * LINE)]);
    // A label that would stick out slides inwards, as a title on a phone nearly always must.
    const slid = ([dx, dy]) => [Math.max(half + 1 - x, Math.min(dx, width - half - 1 - x)), dy];
    const dot = [x - 3, y - 3, x + 3, y + 3];
    const shifts = crowd ? [[0, 0]] : [0, 1, 2].flatMap(ring).map(slid).filter((shift) => !overlap(boxAt(shift), dot));
    const free = shifts.findIndex((shift) => isInside(boxAt(shift)) && !taken.some((other) => overlap(boxAt(shift), other)));
    if (free < 0 && !crowd) break;
    if (free < 0) continue;
    const [dx, dy] = shifts[free];
    taken.push(boxAt([dx, dy]), dot);
    const font = { color: colour(point.main ? "warm" : "text"), weight: point.main ? 700 : 400, shadow: crowd ? `0 0 3px ${colour("card")}, 0 0 3px ${colour("card")}` : "none" };
    const isBeside = Math.abs(dy) < LINE && Math.abs(dx) < half + 7;
    const place = isBeside ? { showarrow: false, xshift: dx, yshift: -dy } : { ax: dx, ay: dy, arrowhead: 0, arrowwidth: 0.7, arrowcolor: colour("muted") };
    labels.push({ x: point.x, y: point.y, text: asText(text), font, borderpad: 0, captureevents: true, name: `${at}`, ...place });
    if (labels.length === MOST_LABELS) break;
  }
  return labels;
}

/** `points` are {word, label, x, y, main, colour}, the most important first. `outline` is a list of [x, y]. */
export function wordMap(description, points, onPick, { outline = [], crowd = false } = {}) {
  const element = h("div", { class: crowd ? "plot tall" : "plot", role: "img", "aria-label": description });
  const dots = {
    x: points.map((point) => point.x),
    y: points.map((point) => point.y),
    hovertext: points.map((point) => asText(point.label)),
    hoverinfo: "text",
    mode: "markers",
    marker: {
      size: points.length > 500 ? 4 : points.map((point) => (point.main ? 11 : 7)),
      color: points.map((point) => point.colour ?? colour(point.main ? "warm" : "accent")),
      opacity: crowd ? 0.7 : 1,
      line: { width: 0 },
    },
  };
  const lines = { x: outline.map(([x]) => x), y: outline.map(([, y]) => y), mode: "lines", hoverinfo: "skip", line: { color: colour("muted"), width: 1, dash: "dot" } };
  const axis = (values) => {
    const [low, high] = [Math.min(...values), Math.max(...values)];
    const room = (crowd ? 0.03 : 0.12) * (high - low || 1);
    return { visible: false, range: [low - room, high + room] };
  };
  const layout = () => ({ xaxis: axis([...dots.x, ...lines.x]), yaxis: axis([...dots.y, ...lines.y]) });
  // The wheel and a finger scroll the page. Only a mouse drags the map, and the buttons do the rest.
  const dragmode = matchMedia("(any-pointer: coarse)").matches ? false : "pan";
  const frame = { ...layout(), dragmode, hovermode: "closest", margin: { l: 0, r: 0, t: 0, b: 0 } };
  const ready = draw(element, [lines, dots], frame, { scrollZoom: false }).then((Plotly) => {
    if (!Plotly) return null;
    const label = () => Plotly.relayout(element, { annotations: placeLabels(element, points, crowd) });
    element.on("plotly_relayout", (change) => change.annotations || label());
    element.on("plotly_click", (event) => onPick(points[event.points[0].pointIndex].word));
    element.on("plotly_clickannotation", (event) => onPick(points[event.annotation.name].word));
    return label().then(() => Plotly);
  });
  ready.catch((error) => fill(element, failure(error)));

  const button = (text, name, ranges) => h("button", { "aria-label": name, onclick: async () => (await ready).relayout(element, ranges()) }, text);
  const move = (zoom, dx, dy) => () => {
    const moved = ([low, high], by) => [-1, 1].map((side) => (low + high) / 2 + (high - low) * (by + (side * zoom) / 2));
    return { "xaxis.range": moved(element.layout.xaxis.range, dx), "yaxis.range": moved(element.layout.yaxis.range, dy) };
  };
  const moves = [["+", "Zoom in", 0.6, 0, 0], ["−", "Zoom out", 1 / 0.6, 0, 0], ["←", "Left", 1, -0.2, 0], ["→", "Right", 1, 0.2, 0], ["↑", "Up", 1, 0, 0.2], ["↓", "Down", 1, 0, -0.2]];
  const buttons = moves.map(([text, name, ...how]) => button(text, name, move(...how)));
  return [element, h("div", { class: "row" }, buttons, button("Reset", null, layout))];
}
