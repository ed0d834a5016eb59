// Shows the view that the address names.
import { fill, h, later, reload } from "./dom.js";
import { forgetPlots } from "./plots.js";
import arithmetic from "./views/arithmetic.js";
import compare from "./views/compare.js";
import explore from "./views/explore.js";
import job from "./views/job.js";
import train from "./views/train.js";
import versions from "./views/versions.js";

const VIEWS = { explore, arithmetic, train, job, versions, compare };
const main = document.querySelector("main");

function show(event) {
  const [, path, search] = location.hash.match(/^#\/(\w*)\??(.*)$/s) ?? [];
  const name = Object.hasOwn(VIEWS, path) ? path : "explore";
  const title = name[0].toUpperCase() + name.slice(1);
  const values = Object.fromEntries(new URLSearchParams(search));
  document.title = [values.word, title, "Wordkin"].filter(Boolean).join(" · ");
  for (const link of document.querySelectorAll("nav a[href^='#']")) {
    const view = link.hash.slice(2).split("?")[0];
    link.ariaCurrent = view === (name === "job" ? "train" : name) ? "page" : null;
    if (values.model && ["explore", "arithmetic"].includes(view)) link.hash = `#/${view}?${new URLSearchParams({ model: values.model })}`;
  }
  forgetPlots(main);
  fill(main, h("h1", {}, title), later(() => VIEWS[name](values)));
  if (event) main.focus({ preventScroll: true });
}

addEventListener("hashchange", show);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => main.querySelector(".plot") && reload());
show();
