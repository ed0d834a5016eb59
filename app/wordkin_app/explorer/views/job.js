import { get, segment, send } from "../api.js";
import { address, card, failure, fill, form, h, muted, whole } from "../dom.js";
import { drawLoss, lossChart } from "../plots.js";

const isActive = ({ state }) => state === "queued" || state === "running";

export default async function job({ id }) {
  const path = `train/${segment(id)}`;
  const [state, bar, detail, chart] = [h("p", { role: "status" }), h("progress", { "aria-label": "Progress" }), h("div"), lossChart()];
  const cancel = form({}, () => send("DELETE", path).then(show), h("button", {}, "Cancel"));
  const curve = card("Loss", chart);
  let drawn = 0;

  function show(now) {
    const text = now.state === "running" ? `Running: ${now.progress?.stage ?? "starting"}` : now.state[0].toUpperCase() + now.state.slice(1);
    if (state.textContent !== text) state.textContent = text;
    bar.hidden = cancel.hidden = !isActive(now);
    if (now.progress) bar.value = now.progress.fraction;
    fill(detail, describe(now));
    curve.hidden = !now.loss.length;
    if (now.loss.length !== drawn) drawLoss(chart, now.loss);
    drawn = now.loss.length;
    return now;
  }

  // It polls, because a browser's EventSource can't send the key.
  function follow(now) {
    const again = () => state.isConnected && get(path).then((next) => follow(show(next)), retry);
    const retry = (error) => fill(detail, failure(error)) && (error.document?.status ?? 500) >= 500 && follow(now);
    if (isActive(now)) setTimeout(again, 300);
  }

  const first = show(await get(path));
  follow(first);
  return [card(`Training ${first.name}`, state, bar, detail, cancel), curve];
}

function describe({ state, progress, model, live, message, error }) {
  if (error) return h("p", { class: "error", role: "alert" }, error);
  if (state === "queued") return muted("Waiting for a trainer.");
  if (model) {
    const link = (view, values, text) => h("a", { href: address(view, values) }, text);
    return [h("p", { class: live ? "good" : null }, message), h("p", {}, link("explore", { model }, `Explore ${model}`), " · ", link("versions", {}, "All versions"))];
  }
  return progress?.epoch && muted(`Epoch ${progress.epoch} of ${progress.epochs} · ${whole(progress.words_per_second)} words a second · ${Math.ceil(progress.seconds_left)} s left`);
}
