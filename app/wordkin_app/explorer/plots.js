// Charts, drawn by Plotly.
import { failure, fill, h } from "./dom.js";

export const FONT = { family: "system-ui, sans-serif", size: 13 };
export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
// Plotly reads its labels as a small HTML.
export const asText = (word) => word.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
let loading;

function plotly() {
  loading ??= new Promise((resolve, reject) => {
    const onerror = () => reject(new Error("The chart library could not be loaded."));
    document.head.append(h("script", { src: "static/plotly/plotly.min.js", onload: () => resolve(window.Plotly), onerror }));
  });
  return loading;
}

export async function draw(element, traces, layout, config) {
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

export const chart = (description) => h("div", { class: "plot low", role: "img", "aria-label": description });

/** `series` maps a name to its [x, y] points, whose x are whole numbers. */
export function drawLines(element, series, xTitle, yTitle) {
  const colours = ["accent", "warm", "muted", "good", "bad"].map(colour);
  const lines = Object.entries(series).map(([name, points], at) => ({
    name: asText(name),
    x: points.map(([x]) => x),
    y: points.map(([, y]) => y),
    mode: points.length > 40 ? "lines" : "lines+markers",
    line: { color: colours[at % colours.length], dash: at < colours.length ? "solid" : "dot" },
  }));
  const xs = lines.flatMap((line) => line.x);
  const axis = (text) => ({ title: { text }, gridcolor: colour("line"), zeroline: false, fixedrange: true });
  const layout = {
    xaxis: { ...axis(xTitle), dtick: xs.at(-1) - xs[0] < 12 ? 1 : undefined },
    yaxis: axis(yTitle),
    showlegend: !(yTitle in series),
    legend: { orientation: "h", y: 1.02, yanchor: "bottom" },
    margin: { l: 60, r: 10, t: 10, b: 45 },
  };
  draw(element, lines, layout).catch((error) => fill(element, failure(error)));
  return element;
}
