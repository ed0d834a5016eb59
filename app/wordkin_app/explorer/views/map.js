// The most frequent words on one plane, coloured by cluster or by a field of the catalogue.
import { revise } from "../address.js";
import { get, post } from "../api.js";
import { wordMap } from "../charts/scatter.js";
import { h } from "../parts/elements.js";
import { field, select, setChoices } from "../parts/forms.js";
import { card, muted } from "../parts/layout.js";
import { region } from "../parts/regions.js";
import { pointOf } from "../parts/words.js";
import { whole } from "../wording.js";

const COLOURS = [
  "#3b82d6",
  "#e8833a",
  "#2fa36b",
  "#d9485f",
  "#9467d9",
  "#b08a3e",
  "#e377c2",
  "#17b0c4",
  "#a3b52a",
  "#5c6bc0",
  "#f2b90f",
  "#7a9e9f",
];
const OTHER = "#98a0aa";
const RANGE = ["#3b6fd6", "#17b0c4", "#2fa36b", "#e0b013", "#d9485f"]; // from low to high

export default function map() {
  const picker = select(
    { name: "colour", onchange: () => revise("map", { colour: picker.value }) },
    [],
  );
  const controls = h("div", { class: "row" }, field("Colour by", picker));
  const answer = region();
  let shownVersion = null;

  async function show(state) {
    const kinds = state.catalogue?.fields ?? {};
    const names = Object.keys(kinds).filter((name) => kinds[name]);
    const by = names.find((name) => name === state.values.colour) ?? "";
    setChoices(picker, [{ value: "", text: "Cluster" }, ...names], by);
    controls.hidden = !names.length;
    const waiting =
      state.version.model === shownVersion
        ? null
        : "Laying it out, which takes a few seconds the first time…";
    shownVersion = state.version.model;
    await answer.show(() => drawn(state, by, kinds[by]), { waiting });
  }

  return { needsVersion: true, element: h("div", {}, controls, answer.element), show };
}

async function drawn(state, by, kind) {
  const { words, x, y, clusters, model } = await get("map", { model: state.version.model });
  await state.fetchTitles(words);
  const { colours, legend } = kind
    ? await byField(words, by, kind, model)
    : byCluster(
        clusters,
        words.map((word) => state.title(word)),
      );
  const points = words.map((word, at) => ({
    ...pointOf(state, word, [x[at], y[at]]),
    colour: colours[at],
  }));
  const all = `${whole(state.manifest.words)} ${state.nouns.words} of ${model}`;
  return card(
    words.length < state.manifest.words
      ? `The ${whole(words.length)} most frequent of the ${all}`
      : `All ${all}`,
    muted("Neighbours lie together. Long distances and the axes mean nothing."),
    wordMap({
      name: model,
      description: `A map of the most frequent ${state.nouns.words}`,
      points,
      crowd: true,
    }),
    h("ul", { class: "chips legend" }, legend.map(legendEntry)),
  );
}

function legendEntry([name, colour]) {
  const swatch = h("span", { class: "swatch" });
  swatch.style.background = colour;
  return h("li", {}, swatch, name);
}

/**
 * Each is named for a few of its members, which lie past the function words that lead most
 * clusters.
 */
function byCluster(clusters, labels) {
  const members = [];
  clusters.forEach((cluster, at) => (members[cluster] ??= []).push(labels[at]));
  const name = (some) =>
    some
      .slice(Math.floor(some.length / 10))
      .slice(0, some[0].length > 15 ? 1 : 3)
      .join(", ");
  const legend = members.map((some, cluster) => [`${name(some)},\u00a0…`, COLOURS[cluster]]);
  return { colours: clusters.map((cluster) => COLOURS[cluster]), legend };
}

async function byField(words, name, kind, model) {
  const { fields } = await post("fields", { words, fields: [name], model });
  const values = fields.map((found) => [found?.[name]].flat()[0] ?? null);
  const given = values.filter((value) => value !== null);
  const { colourOf, legend } = kind.includes("number") ? byRange(given) : byValue(given);
  const colours = values.map((value) => (value !== null && colourOf(value)) || OTHER);
  return {
    colours,
    legend: colours.includes(OTHER) ? [...legend, ["other, or none", OTHER]] : legend,
  };
}

function byValue(values) {
  const counts = new Map();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  const commonest = [...counts.keys()]
    .sort((a, b) => counts.get(b) - counts.get(a))
    .slice(0, COLOURS.length);
  return {
    colourOf: (value) => COLOURS[commonest.indexOf(value)],
    legend: commonest.map((value, at) => [String(value), COLOURS[at]]),
  };
}

function byRange(values) {
  const sorted = values.toSorted((a, b) => a - b);
  const fifths = RANGE.map((_, at) => sorted[Math.floor((at * sorted.length) / RANGE.length)]);
  const starts = sorted.length ? [...new Set(fifths)] : [];
  return {
    colourOf: (value) => RANGE[starts.findLastIndex((start) => value >= start)],
    legend: starts.map((start, at) => [`from ${start}`, RANGE[at]]),
  };
}
