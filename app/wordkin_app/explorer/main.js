// Shows the view that the address names.
//
// A view is made once, and is { element, show(state) }. Its forms stay as they were left, and
// `show` redraws only its answers.
// It may give the answer's subject, for the name of the browser's tab.
import { placeOf, redraw, remember, route } from "./address.js";
import { showPicker, showTabs } from "./header.js";
import { fill, h } from "./parts/elements.js";
import { failure, region } from "./parts/regions.js";
import { State } from "./state.js";
import arithmetic from "./views/arithmetic.js";
import catalogue from "./views/catalogue.js";
import compare from "./views/compare.js";
import explore from "./views/explore.js";
import job from "./views/job.js";
import map from "./views/map.js";
import newModel from "./views/new.js";
import { demoNotice, noVersion } from "./views/notices.js";
import recommend from "./views/recommend.js";
import train from "./views/train.js";
import versions from "./views/versions.js";
import { capital } from "./wording.js";

const MAKERS = {
  explore,
  arithmetic,
  recommend,
  map,
  catalogue,
  train,
  versions,
  compare,
  job,
  new: newModel,
};
const views = new Map();
const scrolled = new Map(); // how far down each address was left

const main = document.querySelector("main");
const heading = h("h1");
const notices = h("div");
const stage = h("div");
const standIn = region();
fill(main, heading, notices, stage);

let state = null;
let shownAddress = null;

function viewNamed(name) {
  if (!views.has(name)) views.set(name, MAKERS[name]());
  return views.get(name);
}

async function show() {
  if (state) state.isCurrent = false;
  const own = (state = new State());
  scrolled.set(shownAddress, scrollY);
  main.setAttribute("aria-busy", "true");
  // Until it is replaced, another place's form would take what was meant for this one.
  stage.inert = placeOf(location.hash) !== placeOf(shownAddress ?? "");
  // At once, so that a click that comes before the answer goes on from this question and this model.
  const model = route().parameters.get("model");
  if (model) {
    remember(model);
    showTabs(route().view);
  }
  try {
    await own.load();
    if (own.isCurrent) await showView(own);
  } catch (error) {
    if (own.isCurrent) showFailure(error);
  }
  if (own.isCurrent) main.removeAttribute("aria-busy");
}

async function showView(own) {
  const asked = Object.hasOwn(MAKERS, route().view) ? route().view : "explore";
  const name = own.model || asked === "job" ? asked : "new"; // an empty store has only one way on
  const view = viewNamed(name);
  remember(own.model);
  showTabs(name);
  showPicker(own);
  own.addEventListener("store", () => own.isCurrent && showPicker(own));

  heading.textContent = view.heading ?? capital(name);
  const setTitle = (subject) => {
    document.title = [subject, heading.textContent, "Wordkin"].filter(Boolean).join(" · ");
  };
  setTitle();
  fill(notices, view.needsVersion && own.isDemo && demoNotice());

  const isReady = !view.needsVersion || own.version;
  const hasMoved = putOnStage(isReady ? view.element : standIn.element);
  shownAddress = location.hash;
  const subject = await (isReady ? view.show(own) : standIn.show(() => noVersion(own)));
  if (!own.isCurrent) return;
  setTitle(subject);
  if (hasMoved && scrolled.get(shownAddress)) scrollTo(0, scrolled.get(shownAddress));
}

/**
 * Gives whether it replaced another. One that is there already is left alone, with its focus and
 * caret.
 */
function putOnStage(element) {
  stage.hidden = stage.inert = false;
  if (stage.firstChild === element) return false;
  const isFirst = !stage.firstChild;
  fill(stage, element);
  scrollTo(0, 0);
  if (!isFirst && !document.activeElement.matches("header select"))
    main.focus({ preventScroll: true });
  return true;
}

function showFailure(error) {
  heading.textContent ||= "Wordkin";
  stage.hidden = true; // it answers an earlier question
  fill(notices, failure(error, { retry: redraw }));
}

// A file that misses its field would otherwise take the page's place, and all that was typed with
// it.
for (const kind of ["dragover", "drop"]) {
  addEventListener(
    kind,
    (event) => event.dataTransfer.types.includes("Files") && event.preventDefault(),
  );
}
addEventListener("hashchange", show);
show();
