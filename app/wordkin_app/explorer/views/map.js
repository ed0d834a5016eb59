import { get, post } from "../api.js";
import { card, field, h, later, muted, select, whole } from "../dom.js";
import { modelPicker } from "../models.js";
import { wordMap } from "../scatter.js";
import { go } from "../state.js";

const COLOURS = ["#3b82d6", "#e8833a", "#2fa36b", "#d9485f", "#9467d9", "#b08a3e", "#e377c2", "#17b0c4", "#a3b52a", "#5c6bc0", "#f2b90f", "#7a9e9f"];
const OTHER = "#98a0aa";
const RANGE = ["#3b6fd6", "#17b0c4", "#2fa36b", "#e0b013", "#d9485f"]; // from low to high

export default async function map(state) {
  const { model, values: { colour: by } } = state;
  const kinds = (await state.catalogue())?.fields ?? {};
  const choices = [["", "Cluster"], ...Object.keys(kinds).filter((name) => kinds[name])];
  const picker = select("colour", choices, by, { onchange: ({ target }) => go("map", { colour: target.value, model }) });
  return [h("div", { class: "row" }, field("Colour by", picker), modelPicker(state)), later(() => drawn(state, by, kinds[by]), undefined, "Laying it out, which takes a few seconds the first time…")];
}

async function drawn(state, by, kind) {
  const { words, x, y, clusters, model: version } = await get("map", { model: state.model });
  await state.fetchTitles(words);
  let groups = byCluster(clusters, words.map((word) => state.title(word)));
  if (kind) {
    const values = (await post("fields", { words, fields: [by], model: version })).fields.map((fields) => [fields?.[by]].flat()[0] ?? null);
    groups = kind.includes("number") ? byRange(values) : byValue(values);
  }
  const points = words.map((word, at) => ({ word, label: state.title(word), x: x[at], y: y[at], colour: groups.colours[at] }));
  const entry = ([name, colour]) => {
    const swatch = h("span", { class: "swatch" });
    swatch.style.background = colour;
    return h("li", {}, swatch, name);
  };
  return card(
    `The ${whole(words.length)} most frequent keys of ${version}`,
    muted("Neighbours lie together. Long distances and the axes mean nothing. Zoom in for more labels."),
    wordMap("A map of the whole vocabulary", points, (word) => go("explore", { word, model: state.model }), { crowd: true }),
    h("ul", { class: "chips legend" }, groups.legend.map(entry)),
  );
}

/** Each is named for a few of its members, which lie past the function words that lead most clusters. */
function byCluster(clusters, labels) {
  const members = [];
  clusters.forEach((cluster, at) => (members[cluster] ??= []).push(labels[at]));
  const name = (some) => some.slice(Math.floor(some.length / 10)).slice(0, some[0].length > 15 ? 1 : 3).join(", ");
  return { colours: clusters.map((cluster) => COLOURS[cluster]), legend: members.map((some, cluster) => [`${name(some)}, …`, COLOURS[cluster]]) };
}

function byValue(values) {
  const counts = new Map();
  for (const value of values) if (value !== null) counts.set(value, (counts.get(value) ?? 0) + 1);
  const commonest = [...counts.keys()].sort((a, b) => counts.get(b) - counts.get(a)).slice(0, COLOURS.length);
  const colours = values.map((value) => COLOURS[commonest.indexOf(value)] ?? OTHER);
  return { colours, legend: [...commonest.map((value, at) => [String(value), COLOURS[at]]), ...(colours.includes(OTHER) ? [["other, or none", OTHER]] : [])] };
}

function byRange(values) {
  const sorted = values.filter((value) => value !== null).sort((a, b) => a - b);
  if (!sorted.length) return byValue(values);
  const starts = [...new Set(RANGE.map((_, at) => sorted[Math.floor((at * sorted.length) / RANGE.length)]))];
  const colours = values.map((value) => (value === null ? OTHER : RANGE[starts.findLastIndex((start) => value >= start)]));
  return { colours, legend: [...starts.map((start, at) => [`from ${start}`, RANGE[at]]), ...(colours.includes(OTHER) ? [["none", OTHER]] : [])] };
}
