// One training job: how it is going, and what came of it.
import { lastQuestion, redraw, revise } from "../address.js";
import { get, isPassing, segment, send } from "../api.js";
import { chart, drawLines } from "../charts/lines.js";
import { fill, h } from "../parts/elements.js";
import { form } from "../parts/forms.js";
import { card, link, linkButton, muted, paragraph, row } from "../parts/layout.js";
import { refill } from "../parts/regions.js";
import { hitRates, matchTable, scoreMeanings } from "../parts/scores.js";
import { outcomeOf, promoteButton, standingOf } from "../standing.js";
import { submissions } from "../uploads/form.js";
import { isActive } from "../uploads/names.js";
import { capital, isOfLog, nounsOf, reworded, whole } from "../wording.js";

// The part of the bar that each stage fills. The server's `fraction` is of the stage.
const STAGES = { reading: [0, 0.15], training: [0.15, 0.95], publishing: [0.95, 1] };
const HALFWAY_EPOCHS = 4;
const IN_TABLES = ["holdout", "customers", "match"]; // the notes whose figures have tables here

const farthest = new Map(); // by job, as one may go over a stage twice

/**
 * A log trains for as long as it improves, so its number of epochs grows, and its bar only nears
 * the end.
 */
function shareOfStage({ stage, fraction = 0, epochs }, isLog) {
  if (stage !== "training" || !isLog) return fraction;
  const done = fraction * epochs;
  return done / (done + HALFWAY_EPOCHS);
}

function shareDone({ id, progress }, isLog) {
  const [start, end] = STAGES[progress?.stage] ?? [0, 0];
  const now = start + (end - start) * shareOfStage(progress ?? {}, isLog);
  farthest.set(id, Math.max(now, farthest.get(id) ?? 0));
  return farthest.get(id);
}

export default function job() {
  const heading = h("span");
  const stage = h("p", { role: "status" });
  const bar = h("progress", { "aria-label": "Progress" });
  const contact = h("p", { class: "error", role: "status" });
  const detail = h("div");
  const again = h("div");
  const cancel = form({}, () => send("DELETE", path).then(redraw), h("button", {}, "Cancel"));
  const losses = chart("The loss of each epoch");
  const curve = card("Loss", losses);
  let path = null;

  async function show(state) {
    const wanted = `train/${segment(state.values.id)}`;
    element.hidden ||= path !== wanted; // it still shows another job
    path = wanted;
    let latest = await get(path);
    let heard = new Date();
    if (state.name !== latest.name) return void revise("job", { model: latest.name });

    async function display(now, before) {
      if (now.model) await state.readStore({ quiet: true });
      if (!state.isCurrent) return;
      const text =
        now.state === "running"
          ? `Running: ${now.progress?.stage ?? "starting"}`
          : capital(now.state);
      if (stage.textContent !== text) stage.textContent = text;
      bar.hidden = cancel.hidden = !isActive(now);
      bar.value = shareDone(now, trainsLog(state));
      refill(detail, describe(state, now));
      curve.hidden = !now.loss.length;
      if (now.loss.length && now.loss.length !== before?.loss.length) drawLoss(losses, now.loss);
      element.hidden = false;
      if (now.state !== before?.state) await offerAgain(state, now, again);
    }

    /** It polls, because a browser's EventSource can't send the key. */
    async function look() {
      try {
        const now = await get(path);
        await display(now, latest);
        [latest, heard, contact.textContent] = [now, new Date(), ""];
      } catch (error) {
        const lost =
          `Lost the server at ${heard.toLocaleTimeString()}, and trying again. ` +
          "The job may still be running.";
        if (state.isCurrent) contact.textContent = isPassing(error) ? lost : error.message;
        throw error;
      }
    }

    heading.textContent = `Training ${latest.name}`;
    contact.textContent = "";
    await display(latest);
    state.poll(() => isActive(latest) && look(), 300);
    state.poll(
      async () =>
        latest.model && (await state.readStore({ quiet: true })) && display(latest, latest),
    );
    return latest.name;
  }

  const element = h("div", {}, card(heading, stage, bar, contact, detail, cancel), again, curve);
  return { element, show };
}

function drawLoss(element, loss) {
  drawLines(
    element,
    { Loss: loss.map((y, at) => ({ x: at + 1, y })) },
    { xTitle: "Epoch", yTitle: "Loss" },
  );
}

/** A model's first job has no version to tell by, so its form says. */
const trainsLog = ({ values: { from }, isLog }) => (from ? from === "log" : isLog);

function pace({ epoch, epochs, words_per_second: speed, seconds_left: left }, isLog) {
  if (isLog) return `Epoch ${epoch} of at least ${epochs} · ${whole(speed)} events a second`;
  return `Epoch ${epoch} of ${epochs} · ${whole(speed)} words a second · ${Math.ceil(left)} s left`;
}

function describe(state, job) {
  const { progress, error } = job;
  const { catalogue, draft } = submissions.get(job.id) ?? {};
  const loaded = catalogue && muted(catalogue.message);
  const nouns = nounsOf(trainsLog(state));
  if (error)
    return [
      h("p", { class: "error", role: "alert" }, reworded(error, nouns)),
      !draft && paragraph(link("train", {}, "Train again")),
    ];
  if (job.model) return [finished(state, job), loaded];
  if (job.state === "queued") return [muted("Waiting for a trainer."), loaded];
  if (!isActive(job) || !progress?.epoch) return loaded;
  return [muted(pace(progress, trainsLog(state))), loaded];
}

function finished(state, { model, name, notes }) {
  const standing = standingOf(state, model);
  const version = state.entryOf(name)?.versions.find((listed) => listed.model === model);
  const manifest = version?.manifest;
  const resumed = (view) => ({ ...lastQuestion(view), model: standing === "live" ? name : model });
  return [
    outcomeOf(state, {
      model,
      notes: notes.filter(({ code }) => !manifest || !IN_TABLES.includes(code)),
    }),
    row(
      isOfLog(manifest) && linkButton("recommend", resumed("recommend"), "See recommendations"),
      standing !== "deleted" && linkButton("explore", resumed("explore"), `Explore ${model}`),
      linkButton("versions", {}, "All versions"),
    ),
    promoteButton(state, model),
    manifest?.holdout && [hitRates(manifest), matchTable(version), scoreMeanings()],
  ];
}

/** The form that sent a failed job comes back as it was, with the field at fault brought up. */
async function offerAgain(state, job, place) {
  const { draft } = submissions.get(job.id) ?? {};
  if (!draft || !["failed", "cancelled"].includes(job.state)) return void fill(place);
  await draft.enter(state, { onCleared: () => submissions.delete(job.id) && redraw() });
  if (!place.contains(draft.element)) fill(place, card("Change it, and try again", draft.element));
  if (job.error) draft.bringUp(job.error_option, reworded(job.error, nounsOf(trainsLog(state))));
}
