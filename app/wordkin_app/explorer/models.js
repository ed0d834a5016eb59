// Choosing a model.
import { get } from "./api.js";
import { address, card, h, select } from "./dom.js";

export const usable = (model) => model.versions.filter((version) => version.manifest).reverse();

export function versionSelect(name, models, chosen, withLive = true) {
  const options = models.flatMap((model) => [
    ...(withLive && model.aliases.live ? [[model.name, `${model.name} (live: ${model.aliases.live})`]] : []),
    ...usable(model).map((version) => version.model),
  ]);
  return select(name, options, chosen);
}

/** The store's models, and the one to show: the one asked for, else the server's default, else the first. */
export async function chooseModel(asked) {
  const { models } = await get("models");
  if (asked || !models.length) return { models, model: asked };
  const usual = await get("words", { limit: 1 }).then(({ model }) => model.split("@")[0], () => null);
  const first = models.find((model) => model.aliases.live);
  return { models, model: usual ?? first?.name ?? models[0].versions.at(-1).model };
}

export function noModels() {
  const link = (view, text) => h("a", { href: address(view) }, text);
  return card("No models yet", h("p", {}, link("train", "Train one on your own text"), ", or ", link("versions", "import vectors"), "."));
}
