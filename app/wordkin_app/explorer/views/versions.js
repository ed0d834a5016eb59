import { get, query, request, segment, send } from "../api.js";
import { address, badge, card, field, fixed, form, h, muted, reload, select, table, whole } from "../dom.js";
import { noModels } from "../models.js";

export default async function versions() {
  const [{ models }, { paths }] = await Promise.all([get("models"), get("openapi.json")]);
  const formats = paths["/models/{ref}/export"].get.parameters.find(({ name }) => name === "format").schema.enum;
  const cards = models.flatMap((model) => model.versions.toReversed().map((version) => versionCard(model, version, formats)));
  return [models.length ? cards : noModels(), importCard()];
}

function versionCard({ name, aliases: { live } }, { model, version, aliases, manifest, error }, formats) {
  const title = [model, aliases.map((alias) => badge(alias, "good")), manifest?.gate.passed === false && badge("failed its gate", "error")];
  if (!manifest) return card(title, h("p", { class: "error" }, error));
  const { words, dim, created, corpus, gate, alignment, parent, config, picked, loss } = manifest;
  const point = (alias) => send("PUT", `models/${name}/aliases/${segment(alias)}`, { version }).then(reload);
  const facts = [
    `${whole(words)} words of dim ${dim}`,
    corpus ? `${whole(corpus.tokens)} tokens` : "imported",
    loss && `loss ${fixed(loss.at(-1))}`,
    parent && `continues ${parent}`,
    alignment?.onto && `aligned to ${alignment.onto} (fit ${fixed(alignment.fit)})`,
    new Date(created).toLocaleString(),
  ];
  const check = (result) => [[result.name, !result.passed && h("p", { class: "error" }, result.detail)], result.passed ? "passed" : "failed", fixed(result.score), fixed(result.live_score)];
  const setting = ([option, value]) => [option, `${[value ?? "–"].flat().join(", ")}${picked.includes(option) ? " (picked)" : ""}`];
  const link = (view, values, text) => h("a", { href: address(view, values) }, text);
  return card(
    title,
    muted(facts.filter(Boolean).join(" · ")),
    h("p", {}, link("explore", { model }, "Explore"), live && live !== version && [" · ", link("compare", { old: `${name}@${live}`, new: model }, "Compare with live")]),
    gate.checks.length > 0 && table(["Gate check", "Result", "Score", "Live then"], gate.checks.map(check)),
    live !== version && form({ class: "row spaced" }, () => point("live"), h("button", { class: "primary" }, `${version < live ? "Roll back to" : "Promote"} ${model}`)),
    h(
      "details",
      {},
      h("summary", {}, "Export, aliases and config"),
      form({ class: "row spaced" }, ({ format }) => download(model, format), field("Format", select("format", formats)), h("button", {}, "Export")),
      form({ class: "row spaced" }, ({ alias }) => point(alias), field("Alias", h("input", { name: "alias", placeholder: "staging", required: true })), h("button", {}, "Point here")),
      config && h("p", {}, table(["Option", "Value"], Object.entries(config).map(setting), 2)),
    ),
  );
}

/** Through `fetch`, because a plain link can't send the key or show an error. */
async function download(model, format) {
  const response = await request("GET", `models/${segment(model)}/export${query({ format })}`);
  const href = URL.createObjectURL(await response.blob());
  h("a", { href, download: response.headers.get("Content-Disposition").split('"')[1] }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function importCard() {
  async function submit({ file, name }, tell) {
    tell(muted("Importing…"));
    const { message, model, skipped, skipped_count: count } = await send("POST", `models/${segment(name)}/import`, file);
    tell(
      h("p", {}, message, " ", h("a", { href: address("explore", { model }) }, `Explore ${model}`)),
      count > 0 && [muted(`${whole(count)} rows were left out.`), table(["Key", "Reason", "Row"], skipped.map(({ key, reason, row }) => [key, reason, row]), 2)],
    );
  }
  const file = field("Vector file", h("input", { type: "file", name: "file", required: true }), "word2vec, GloVe or fastText .vec, compressed or not.");
  const name = field("Import as", h("input", { name: "name", required: true, placeholder: "glove", autocapitalize: "off" }));
  return card("Import vectors", form({}, submit, file, h("div", { class: "row spaced" }, name, h("button", {}, "Import"))));
}
