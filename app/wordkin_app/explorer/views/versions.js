// The versions of the model in use: their scores, the gate's reasons, and what can be done with
// each.
import { lastQuestion, redraw } from "../address.js";
import { get, openApi, query, request, segment, send } from "../api.js";
import { forgetCharts } from "../charts/lines.js";
import { h } from "../parts/elements.js";
import { deleter, field, form, select } from "../parts/forms.js";
import {
  badge,
  card,
  folded,
  link,
  linkButton,
  list,
  muted,
  paragraph,
  row,
  table,
} from "../parts/layout.js";
import { region } from "../parts/regions.js";
import { hitRates, matchTable, scoreMeanings } from "../parts/scores.js";
import {
  outcomeOf,
  pointAlias,
  promoteButton,
  rollbackTarget,
  standingBadge,
  standingOf,
} from "../standing.js";
import { submissions } from "../uploads/form.js";
import { cell, counted, fixed, isOfLog, nounsOf, reworded, when, whole } from "../wording.js";
import { noVersion } from "./notices.js";
import { trendCard } from "./trend.js";

const FIRST_SHOWN = 5;
const MORE_SHOWN = 20;

export default function versions() {
  const { element, show: redrawWith } = region();
  const wanted = new Map(); // how many of each model's newest are shown

  async function show(state) {
    const showMore = () => {
      wanted.set(state.name, (wanted.get(state.name) ?? FIRST_SHOWN) + MORE_SHOWN);
      return draw();
    };
    const draw = () =>
      redrawWith(async () => {
        const content = await versionCards(state, wanted.get(state.name) ?? FIRST_SHOWN, showMore);
        forgetCharts(element);
        return content;
      });
    await draw();
    state.poll(async () => (await state.readStore({ quiet: true })) && state.isCurrent && draw());
  }

  return { element, show };
}

async function versionCards(state, count, showMore) {
  const { entry, name } = state;
  if (!entry?.total && !entry?.error) return noVersion(state);
  const { parameters } = (await openApi()).paths["/models/{ref}/export"].get;
  const formats = parameters.find((parameter) => parameter.name === "format").schema.enum;
  const isListed = count <= entry.versions.length || !entry.next_offset;
  const all = isListed
    ? entry.versions
    : (await get("models", { name, limit: Math.min(count, 1000) })).models[0].versions;
  const rollback = rollbackTarget(state, entry);
  const shown = all
    .toReversed()
    .filter(({ model, aliases }, at) => at < count || aliases.length || model === rollback);
  const { imported } = submissions.get(state.values.imported) ?? {};
  return [
    entry.error && card(name, paragraph(entry.error, "error")),
    imported?.model.startsWith(`${name}@`) && importCard(state, imported),
    trendCard(state),
    shown.some(({ manifest }) => manifest?.holdout) && scoreMeanings(),
    shown.map((version) => versionCard(state, version, formats)),
    shown.length < entry.total &&
      form({ class: "row spaced" }, showMore, h("button", {}, "Older versions")),
  ];
}

function importCard(state, imported) {
  const { model, words, skipped, skipped_count: count } = imported;
  const skippedRows = skipped.map(({ key, reason, row: number }) => [key, reason, number]);
  return card(
    `Imported ${counted(words, state.nouns.word)}`,
    outcomeOf(state, imported),
    count > 0 && [
      muted(`Left out ${counted(count, "row")}.`),
      table("Rows left out", ["Key", "Reason", "Row"], skippedRows, { numbersFrom: 2 }),
    ],
    row(linkButton("explore", { model }, `Explore ${model}`)),
  );
}

function versionCard(state, version, formats) {
  const { model, aliases, manifest, error } = version;
  const others = aliases.filter((alias) => alias !== "live");
  const title = [
    model,
    standingBadge(standingOf(state, model)),
    others.map((alias) => badge(alias, "good")),
  ];
  const { live } = state.entry.aliases;
  const comparison =
    live &&
    live !== version.version &&
    link("compare", { old: `${state.name}@${live}`, new: model }, "Compare with live");
  const nouns = nounsOf(isOfLog(manifest));
  const element = !manifest
    ? card(title, paragraph(error, "error"), deleters(state, version))
    : card(
        title,
        muted(factsOf(manifest, nouns).join(" · ")),
        paragraph([
          link("explore", { ...lastQuestion("explore"), model }, "Explore"),
          comparison && [" · ", comparison],
        ]),
        manifest.holdout && hitRates(manifest),
        matchTable(version),
        gateReport(manifest.gate, nouns),
        promoteButton(state, model),
        folded("Export, aliases, deletion and config", tools(state, version, formats)),
      );
  element.dataset.part = model;
  return element;
}

function factsOf({ words, dim, created, corpus, alignment, parent, loss, imported }, nouns) {
  const facts = [
    `${counted(words, nouns.word)} of dim ${dim}`,
    imported ? "imported" : corpus && `${whole(corpus.tokens)} ${nouns.tokens}`,
    loss && `loss ${fixed(loss.at(-1))}`,
    parent && `continues ${parent}`,
    alignment?.onto && `aligned to ${alignment.onto} (fit ${fixed(alignment.fit)})`,
    when(created),
  ];
  return facts.filter(Boolean);
}

function gateReport({ checks, against }, nouns) {
  if (!checks.length) return null;
  const reason = ({ name, passed, detail }) =>
    h("span", { class: !passed && "error" }, h("strong", {}, `${name}: `), reworded(detail, nouns));
  const passed = checks.filter((check) => check.passed);
  const rival = against ? `, against ${against}` : "";
  const summary = `The gate: ${passed.length} of ${checks.length} checks passed${rival}`;
  return [
    list(checks.filter((check) => !check.passed).map(reason)),
    folded(summary, list(passed.map(reason))),
  ];
}

function tools(state, version, formats) {
  const {
    model,
    manifest: { config, picked },
  } = version;
  const aliasBox = h("input", {
    name: "alias",
    placeholder: "staging",
    required: true,
    autocapitalize: "off",
  });
  const setting = ([option, value]) => [
    option,
    cell(value) + (picked.includes(option) ? " (picked)" : ""),
  ];
  const line = { class: "row spaced" };
  return [
    form(
      line,
      ({ format }) => download(model, format),
      field("Format", select({ name: "format" }, formats)),
      h("button", {}, "Export"),
    ),
    form(
      line,
      ({ alias }) => pointAlias(state, model, alias),
      field("Alias", aliasBox),
      h("button", {}, "Point here"),
    ),
    deleters(state, version),
    config &&
      table(`The config of ${model}`, ["Option", "Value"], Object.entries(config).map(setting), {
        numbersFrom: Infinity,
      }),
  ];
}

/** A version can be deleted once no alias names it. */
function deleters({ name }, { model, aliases }) {
  const remover = (path) => () => send("DELETE", path).then(redraw);
  const ofAlias = (alias) =>
    deleter({
      text: `Delete the alias ${alias}`,
      what: `the alias ${name}@${alias}`,
      warning: "Requests that name it will fail. The version stays.",
      remove: remover(`models/${name}/aliases/${alias}`),
    });
  const ofVersion = {
    what: model,
    warning: "It can't be brought back, except from a backup.",
    remove: remover(`models/${model}`),
  };
  return row(aliases.length ? aliases.map(ofAlias) : deleter(ofVersion));
}

/** Through `fetch`, because a plain link can't send the key or show an error. */
async function download(model, format) {
  const response = await request("GET", `models/${segment(model)}/export${query({ format })}`);
  const href = URL.createObjectURL(await response.blob());
  h("a", { href, download: response.headers.get("Content-Disposition").split('"')[1] }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
