// The name of a new model.
import { get } from "../api.js";
import { mistake } from "../parts/forms.js";

const NAME = /^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$/;
const LONGEST_PROPOSAL = 40;

export const isActive = (job) => job.state === "queued" || job.state === "running";

/** A model that is in its first training is not in the store yet. */
export async function activeJobs() {
  const { jobs = [] } = await get("train", {}, { quiet: true }).catch(() => ({}));
  return jobs.filter(isActive);
}

export async function takenNames(state) {
  return [...state.models, ...(await activeJobs())].map(({ name }) => name.toLowerCase());
}

/** From a file's name, as `Orders 2024.csv.gz` gives `orders-2024`. */
export function proposeName(file, taken) {
  const letters = file
    .split(".")[0]
    .normalize("NFKD")
    .toLowerCase()
    .replace(/\p{Mark}/gu, "");
  const stem =
    (letters.match(/[a-z0-9_]+/g) ?? [])
      .join("-")
      .replace(/^[_-]+/, "")
      .slice(0, LONGEST_PROPOSAL) || "model";
  let name = stem;
  for (let copy = 2; taken.includes(name); copy++) name = `${stem}-${copy}`;
  return name;
}

/** A name that has only a catalogue is free, as the catalogue may come first. */
export async function checkName(state, name) {
  if (!NAME.test(name)) {
    throw mistake(
      "model",
      "Use up to 64 letters, digits, dots, dashes and underscores, starting with a letter or a digit.",
    );
  }
  if (state.entryOf(name)?.total || (await activeJobs()).some((job) => job.name === name)) {
    throw mistake(
      "model",
      `There is a model named ${name}. Choose another name, or pick that model at the top and go to Train.`,
    );
  }
}
