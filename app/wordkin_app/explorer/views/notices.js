// What stands above a view, or in its place.
import { h } from "../parts/elements.js";
import { card, link, linkButton, paragraph, row } from "../parts/layout.js";
import { activeJobs } from "../uploads/names.js";
import { redraw } from "../address.js";

export const DEMO_QUESTION = "read : reader :: write";

export function demoNotice() {
  const sentences = [
    "The demo learnt from Python's own source. ",
    "It knows words such as reader and socket, and little English.  ",
    "For English, make a ",
    link("new", { from: "text" }, "new model from a text"),
    " of your own, such as a shelf of books.",
  ];
  return h("div", { class: "notice" }, paragraph(sentences));
}

/** In place of a view that asks a version. It gives way as soon as there is one. */
export async function noVersion(state) {
  const { model, name, entry } = state;
  state.poll(async () => (await state.readStore({ quiet: true })) && redraw());
  if (entry?.total) {
    const title = model === name ? `${name} has no live version` : `There is no ${model}`;
    return card(
      title,
      paragraph("Pick one of its versions at the top, or make one live."),
      row(linkButton("versions", {}, "See its versions")),
    );
  }
  const job = (await activeJobs()).find((one) => one.name === name);
  if (job)
    return card(
      `${name} is in training`,
      row(linkButton("job", { id: job.id }, "See how it is going")),
    );
  return card(`${name} has no version yet`, row(linkButton("train", {}, `Train ${name}`)));
}
