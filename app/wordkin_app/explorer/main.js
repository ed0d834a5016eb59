// Shows the view that the address names.
import { fill, h, later } from "./dom.js";
import { noModels } from "./models.js";
import { forgetPlots } from "./plots.js";
import { State, address, modelInUse, redraw, route } from "./state.js";
import arithmetic from "./views/arithmetic.js";
import catalogue from "./views/catalogue.js";
import compare from "./views/compare.js";
import explore from "./views/explore.js";
import job from "./views/job.js";
import map from "./views/map.js";
import recommend from "./views/recommend.js";
import train from "./views/train.js";
import versions from "./views/versions.js";

const QUERIES = { explore, arithmetic, recommend, map }; // each asks the model in use
const VIEWS = { ...QUERIES, catalogue, train, versions, compare, job };
const [main, nav] = [document.querySelector("main"), document.querySelector("nav")];
const capital = (name) => name[0].toUpperCase() + name.slice(1);
const tabs = Object.keys(VIEWS).filter((view) => view !== "job").map((view) => [view, h("a", {}, capital(view))]);
fill(nav, tabs.map(([, tab]) => tab), h("a", { href: "docs" }, "API"));

function markTabs(name) {
  for (const [view, tab] of tabs) {
    tab.href = address(view, view in QUERIES || view === "catalogue" ? { model: modelInUse() } : {});
    if (view === (name === "job" ? "train" : name)) tab.setAttribute("aria-current", "page");
    else tab.removeAttribute("aria-current");
  }
}

/** A view is drawn anew each time. The focus goes to what it marks, or else back to the control that had it. */
let focused = null;
main.addEventListener("filled", () => {
  if (document.activeElement !== main) return;
  const marked = main.querySelector("[data-focus]");
  if (marked) marked.focus();
  else if (focused) main.querySelector(`[name="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
});

let shown = null;

function show(event) {
  const { view, parameters } = route();
  const name = Object.hasOwn(VIEWS, view) ? view : "explore";
  document.title = [parameters.get("word"), capital(name), "Wordkin"].filter(Boolean).join(" · ");
  focused = name === shown && main.contains(document.activeElement) ? document.activeElement.closest("[name]")?.name : null;
  shown = name;
  markTabs(name);
  forgetPlots(main);
  const content = later(async () => {
    const state = await State.load();
    if (!content.isConnected) return null;
    markTabs(name);
    return (name in QUERIES || name === "compare") && !state.model ? noModels() : VIEWS[name](state);
  });
  fill(main, h("h1", {}, capital(name)), content);
  if (event) main.focus({ preventScroll: true });
}

addEventListener("hashchange", show);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => main.querySelector(".plot") && redraw());
show();
