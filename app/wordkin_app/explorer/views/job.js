import { get, segment, send } from "../api.js";
import { card, fill, form, h, link, muted, whole } from "../dom.js";
import { promoteButton } from "../models.js";
import { chart, drawLines } from "../plots.js";
import { watch } from "../state.js";

const STANDINGS = {
  live: "is live",
  "was live": "went live, but is not live now",
  held: "was held by the gate, and is not live",
  stored: "is stored, but not live",
  "not live": "is not live",
  deleted: "has been deleted",
};

const isActive = ({ state }) => state === "queued" || state === "running";

export default async function job(state) {
  const path = `train/${segment(state.values.id)}`;
  const [stage, bar, detail, losses] = [h("p", { role: "status" }), h("progress", { "aria-label": "Progress" }), h("div"), chart("The loss of each epoch")];
  const cancel = form({}, () => send("DELETE", path).then(show), h("button", {}, "Cancel"));
  const curve = card("Loss", losses);
  let latest = { loss: [] };

  async function show(now) {
    if (now.model) await state.readStore();
    const text = now.state === "running" ? `Running: ${now.progress?.stage ?? "starting"}` : now.state[0].toUpperCase() + now.state.slice(1);
    if (stage.textContent !== text) stage.textContent = text;
    bar.hidden = cancel.hidden = !isActive(now);
    if (now.progress) bar.value = now.progress.fraction;
    fill(detail, describe(state, now));
    curve.hidden = !now.loss.length;
    if (now.loss.length !== latest.loss.length) drawLines(losses, { Loss: now.loss.map((loss, at) => [at + 1, loss]) }, "Epoch", "Loss");
    latest = now;
  }

  await show(await get(path));
  // It polls, because a browser's EventSource can't send the key.
  watch(stage, async () => isActive(latest) && show(await get(path)), 300);
  watch(stage, async () => latest.model && (await state.readStore()) && show(latest));
  return [card(`Training ${latest.name}`, stage, bar, detail, cancel), curve];
}

function describe(state, { state: stage, progress, model, notes, error }) {
  if (error) return [h("p", { class: "error", role: "alert" }, error), h("p", {}, link("train", {}, "Change the options and try again"))];
  if (stage === "queued") return muted("Waiting for a trainer.");
  if (!model) return progress?.epoch && muted(`Epoch ${progress.epoch} of ${progress.epochs} · ${whole(progress.words_per_second)} words a second · ${Math.ceil(progress.seconds_left)} s left`);
  const standing = state.standing(model);
  return [
    h("p", { class: { live: "good", held: "error" }[standing] }, `${model} ${STANDINGS[standing]}.`),
    h("p", {}, notes.map(({ message }) => message).join(" ")),
    h("p", {}, standing !== "deleted" && [link("explore", { model }, `Explore ${model}`), " · "], link("versions", {}, "All versions")),
    promoteButton(state, model),
  ];
}
