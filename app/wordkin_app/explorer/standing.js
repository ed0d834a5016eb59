// Where a version stands, by the store as it is now. Nothing is remembered from a job's message.
import { nameOf, numberOf, redraw } from "./address.js";
import { segment, send } from "./api.js";
import { confirmed } from "./parts/elements.js";
import { form, primary } from "./parts/forms.js";
import { badge, list, paragraph } from "./parts/layout.js";
import { isOfLog, nounsOf, reworded } from "./wording.js";

const STANDINGS = {
  live: { tone: "good", sentence: "is live" },
  "was live": { sentence: "went live, but is not live now" },
  held: { tone: "error", sentence: "was held by the gate, and is not live" },
  stored: { sentence: "is stored, but not live" },
  "not live": { sentence: "is not live" }, // it is too old to be listed
  deleted: { sentence: "has been deleted" },
};

const listed = (state, ref) => state.entryOf(ref)?.versions.find(({ model }) => model === ref);
const liveHistory = (entry) =>
  (entry.history.live ?? []).map(({ version }) => version).filter(Boolean);

export function standingOf(state, ref) {
  const entry = state.entryOf(ref);
  const version = listed(state, ref);
  if (!version && !entry?.next_offset) return "deleted";
  if (entry.aliases.live === numberOf(ref)) return "live";
  if (liveHistory(entry).includes(numberOf(ref))) return "was live";
  if (!version) return "not live";
  return version.manifest?.gate.passed === false ? "held" : "stored";
}

export const standingBadge = (standing) => badge(standing, STANDINGS[standing].tone);

/**
 * Says whether a job's or an import's version is live, and then what else its reader should know.
 */
export function outcomeOf(state, { model, notes }) {
  const standing = standingOf(state, model);
  const { tone, sentence } = STANDINGS[standing];
  const nouns = nounsOf(isOfLog(listed(state, model)?.manifest));
  // Stored vectors still fit the live version for as long as it stays live.
  const applies = ({ code }) => code !== "refresh_vectors" || standing === "live";
  return [
    paragraph(`${model} ${sentence}.`, tone),
    list(notes.filter(applies).map(({ message }) => reworded(message, nouns))),
  ];
}

/**
 * The version that was live before this one, passing over any that was itself rolled back or
 * deleted.
 */
export function rollbackTarget(state, entry) {
  const trail = [];
  for (const version of liveHistory(entry)) {
    if (trail.includes(version)) trail.length = trail.indexOf(version);
    trail.push(version);
  }
  const earlier = trail.filter((version) => version !== entry.aliases.live);
  const refs = earlier.map((version) => `${entry.name}@${version}`);
  return refs.findLast((ref) => standingOf(state, ref) !== "deleted");
}

/** It asks first, where the alias points somewhere already. */
export async function pointAlias(state, ref, alias) {
  await state.readStore();
  const name = nameOf(ref);
  const before = state.entryOf(ref)?.aliases[alias];
  if (before && before !== numberOf(ref)) {
    const asked = alias === "live" ? name : `${name}@${alias}`;
    const effects = [`${ref} replaces ${name}@${before} for every request that names ${asked}.`];
    if (
      !(await confirmed(`Replace ${name}@${before}?`, "Replace", [
        ...effects,
        ...cautions(state, ref, before),
      ]))
    )
      return;
  }
  await send("PUT", `models/${segment(name)}/aliases/${segment(alias)}`, {
    version: numberOf(ref),
  });
  redraw();
}

function cautions(state, ref, replaced) {
  const manifest = listed(state, ref)?.manifest;
  if (manifest?.gate.against !== `${nameOf(ref)}@${replaced}`) return [];
  const faults = manifest.gate.checks.filter(({ passed }) => !passed).map(({ detail }) => detail);
  const nouns = nounsOf(isOfLog(manifest));
  return [...faults, manifest.refresh_vectors]
    .filter(Boolean)
    .map((sentence) => reworded(sentence, nouns));
}

export function promoteButton(state, ref) {
  if (["live", "deleted"].includes(standingOf(state, ref))) return null;
  const isRollback = ref === rollbackTarget(state, state.entryOf(ref));
  const button = primary(`${isRollback ? "Roll back to" : "Promote"} ${ref}`);
  return form({ class: "row spaced" }, () => pointAlias(state, ref, "live"), button);
}
