// The one state that every view is drawn from: the address, the store as it is now, and the model in use.
import { get, post, query, segment } from "./api.js";

export const address = (view, values = {}) => `#/${view}${query(values)}`;
export const redraw = () => dispatchEvent(new Event("hashchange"));
export const go = (view, values) => (location.hash === address(view, values) ? redraw() : (location.hash = address(view, values)));
export const nameOf = (ref) => ref.split("@")[0];

/** The view's name, and its parameters. */
export function route() {
  const [, view, search] = location.hash.match(/^#\/(\w*)\??(.*)$/s) ?? [];
  return { view, parameters: new URLSearchParams(search) };
}

let lastModel = null; // which views that have no model of their own pass on

export const modelInUse = () => route().parameters.get("model") ?? lastModel;

export class State {
  #titles = new Map();

  /** The model is the address's, else the last one used, else the server's default, else the first. */
  static async load() {
    const state = new State();
    const { parameters } = route();
    Object.assign(state, { parameters, values: Object.fromEntries(parameters) });
    await state.readStore();
    const usual = () => get("words", { limit: 1 }).then(({ model }) => nameOf(model), () => null);
    const first = () => state.models.find((model) => model.aliases.live)?.name ?? state.models.flatMap((model) => model.versions).at(-1)?.model;
    state.model = state.values.model ?? (state.refs.includes(lastModel) ? lastModel : state.refs.length ? ((await usual()) ?? first()) : undefined);
    lastModel = state.model;
    return state;
  }

  /** Whether it has changed since it was last read. */
  async readStore() {
    const before = JSON.stringify(this.models);
    this.models = (await get("models")).models;
    return JSON.stringify(this.models) !== before;
  }

  entry(ref) {
    return this.models.find((model) => model.name === nameOf(ref));
  }

  /** Everything that can be asked: names, aliases and versions. */
  get refs() {
    return this.models.flatMap(({ name, aliases, versions }) => [
      ...Object.keys(aliases).sort().map((alias) => (alias === "live" ? name : `${name}@${alias}`)),
      ...versions.filter((version) => version.manifest).map((version) => version.model).reverse(),
    ]);
  }

  /** What a version is now: "live", "was live", "held" by its gate, "stored", "deleted", or "not live" if it is too old to be listed. */
  standing(ref) {
    const entry = this.entry(ref);
    const version = entry?.versions.find((listed) => listed.model === ref);
    if (!version) return !entry?.next_offset ? "deleted" : this.wasLive(ref) ? "was live" : "not live";
    if (version.aliases.includes("live")) return "live";
    if (this.wasLive(ref)) return "was live";
    return version.manifest?.gate.passed === false ? "held" : "stored";
  }

  wasLive(ref) {
    return Boolean(this.entry(ref)?.history.live?.some(({ version }) => `${nameOf(ref)}@${version}` === ref));
  }

  /** The catalogue's size and fields, with the field that serves as a `title`. Null where there is none. */
  catalogue(ref = this.model) {
    const describe = (summary) => {
      const texts = Object.keys(summary.fields).filter((name) => summary.fields[name] === "text");
      return { ...summary, title: texts.find((name) => /^(title|name)$/i.test(name)) ?? texts.find((name) => /title|name|description/i.test(name)) };
    };
    this.catalogues ??= {};
    return (this.catalogues[nameOf(ref)] ??= this.entry(ref)?.has_catalogue ? get(`models/${segment(nameOf(ref))}/items`).then(describe) : null);
  }

  /** Call before showing `words`, so that `title` has theirs. */
  async fetchTitles(words, ref = this.model) {
    const title = (await this.catalogue(ref))?.title;
    const wanted = [...new Set(words)].filter((word) => word && !this.#titles.has(word));
    if (!title || !wanted.length) return;
    const { fields } = await post("fields", { words: wanted, fields: [title], model: ref });
    wanted.forEach((word, at) => this.#titles.set(word, fields[at]?.[title]));
  }

  title(word) {
    return this.#titles.get(word) || word;
  }
}

/** Calls `look` again and again, for as long as `element` is on the page. */
export function watch(element, look, pause = 1500) {
  const again = () => setTimeout(async () => {
    if (!element.isConnected) return;
    const isRefused = await look().then(() => false, (error) => [401, 403].includes(error.document?.status));
    if (!isRefused) again();
  }, pause);
  again();
  return element;
}
