// A new version of the model in use, the latest jobs, and the files on the server.
import { redraw } from "../address.js";
import { get, segment, send } from "../api.js";
import { fill, h } from "../parts/elements.js";
import { deleter } from "../parts/forms.js";
import { card, link, muted, table } from "../parts/layout.js";
import { refill, region } from "../parts/regions.js";
import { standingBadge, standingOf } from "../standing.js";
import { uploadPlace } from "../uploads/form.js";
import { size, when } from "../wording.js";
import { NEW_STARTS, startLinks } from "./new.js";

const JOBS_LISTED = 20;

/** A model of text stays one, and so does a model of a log. The first is the usual one. */
function startsOf(state) {
  if (!state.manifest) return NEW_STARTS;
  if (!state.manifest.config) return ["vectors", "text", "log"];
  return [state.isLog ? "log" : "text", "vectors"];
}

export default function train() {
  const opening = h("div");
  const upload = uploadPlace();
  const jobs = region();
  const corpora = region();

  async function show(state) {
    const starts = startsOf(state);
    const start = starts.find((name) => name === state.values.from) ?? starts[0];
    fill(
      opening,
      muted(
        `This makes a new version of ${state.name}. For something else, make a `,
        link("new", {}, "new model"),
        ".",
      ),
      startLinks("train", starts, start),
    );
    await Promise.all([
      upload.show(state, start, state.name),
      jobs.show(() => jobList(state)),
      corpora.show(corpusList),
    ]);
  }

  const panel = h("section", { class: "card" }, upload.element);
  return {
    element: h("div", {}, opening, panel, card("Jobs", jobs.element), corpora.element),
    show,
  };
}

/** It keeps itself up to date. */
async function jobList(state) {
  const element = h("div");
  let shown = null;

  async function look(options) {
    const { jobs } = await get("train", { limit: JOBS_LISTED }, options);
    await state.readStore(options);
    const standings = jobs.map(({ model }) => model && standingOf(state, model));
    const facts = JSON.stringify([jobs.map((job) => [job.id, job.state]), standings]);
    if (facts === shown) return;
    shown = facts;
    const row = (job, at) => [
      link("job", { id: job.id, model: job.name }, job.model ?? job.name),
      [job.state, standings[at] && standingBadge(standings[at])],
      when(job.created),
    ];
    const listed = table("Jobs", ["Model", "State", "Submitted"], jobs.map(row), {
      numbersFrom: Infinity,
    });
    refill(element, jobs.length ? listed : muted("No jobs yet."));
  }

  await look();
  state.poll(() => look({ quiet: true }));
  return element;
}

async function corpusList() {
  const { corpora } = await get("corpora");
  const row = ({ name, bytes }) => {
    const remove = () => send("DELETE", `corpora/${segment(name)}`).then(redraw);
    return [
      name,
      size(bytes),
      deleter({ what: name, warning: "Jobs that were given it have their own copy.", remove }),
    ];
  };
  return (
    corpora.length > 0 &&
    card(
      "Files on the server",
      table("Files on the server", ["Name", "Size", "Action"], corpora.map(row)),
    )
  );
}
