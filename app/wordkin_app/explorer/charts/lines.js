// Line charts, drawn by Plotly.
import { Unreachable } from "../api.js";
import { fill, h } from "../parts/elements.js";
import { failure } from "../parts/regions.js";

// These show on a light page and on a dark one. The style sheet colours the text and the grid.
const COLOURS = ["#3b82d6", "#e8833a", "#8a94a1", "#2fa36b", "#9467d9"];
const CONFIG = { responsive: true, displayModeBar: false, showTips: false };
const MOST_MARKERS = 40;

/** Plotly reads its labels as a small HTML. */
const asText = (text) =>
  text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

let loading = null;

function loadPlotly() {
  loading ??= new Promise((onload, reject) => {
    function onerror() {
      loading = null;
      reject(new Unreachable());
    }
    document.head.append(h("script", { src: "static/plotly/plotly.min.js", onload, onerror }));
  });
  return loading;
}

export const chart = (description) =>
  h("div", { class: "plot", role: "img", "aria-label": description });

/** Plotly listens to the window until it is told to let go. */
export function forgetCharts(parent) {
  for (const plot of parent.querySelectorAll(".js-plotly-plot")) window.Plotly.purge(plot);
}

/**
 * `series` maps a name to its points, whose `x` are whole numbers.
 * A point that `isApart` is not joined to the one before it.
 * One that `isHeld` is a cross, joined to none.
 */
export async function drawLines(element, series, { xTitle, yTitle, yFormat }) {
  const traces = Object.entries(series).flatMap(([name, points], at) => tracesOf(name, points, at));
  const xs = Object.values(series).flatMap((points) => points.map(({ x }) => x));
  const axis = (text) => ({ title: { text }, zeroline: false, fixedrange: true });
  const layout = {
    xaxis: { ...axis(xTitle), dtick: Math.max(...xs) - Math.min(...xs) < 12 ? 1 : undefined },
    yaxis: { ...axis(yTitle), tickformat: yFormat },
    showlegend: !(yTitle in series) || Object.keys(series).length > 1,
    legend: { orientation: "h", y: 1.02, yanchor: "bottom" },
    margin: { l: 60, r: 10, t: 10, b: 45 },
    paper_bgcolor: "#0000",
    plot_bgcolor: "#0000",
    font: { family: "system-ui, sans-serif", size: 13 },
  };
  try {
    await loadPlotly();
    await new Promise(requestAnimationFrame); // by then it is on the page, and has a size
    if (element.isConnected) await window.Plotly.react(element, traces, layout, CONFIG);
  } catch (error) {
    const retry = () => drawLines(fill(element), series, { xTitle, yTitle, yFormat });
    fill(element, failure(error, { retry }));
  }
}

function tracesOf(name, points, at) {
  const color = COLOURS[at % COLOURS.length];
  const gap = { x: null, y: null };
  const joined = points
    .filter(({ isHeld }) => !isHeld)
    .flatMap((point) => (point.isApart ? [gap, point] : [point]));
  const held = points.filter(({ isHeld }) => isHeld);
  const trace = (some) => ({
    x: some.map(({ x }) => x),
    y: some.map(({ y }) => y),
    legendgroup: name,
  });
  const hasMarkers = points.length <= MOST_MARKERS || points.some(({ isApart }) => isApart);
  const line = { color, dash: at < COLOURS.length ? "solid" : "dot" };
  const cross = { color, symbol: "x", size: 10 };
  return [
    { ...trace(joined), name: asText(name), mode: hasMarkers ? "lines+markers" : "lines", line },
    {
      ...trace(held),
      name: `${asText(name)}, held`,
      mode: "markers",
      marker: cross,
      showlegend: false,
    },
  ];
}
