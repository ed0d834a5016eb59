// What every view is drawn from: the address, the store as it is now, and the model in use.
import { lastModel, nameOf, route } from "./address.js";
import { get, post, segment } from "./api.js";
import { isOfLog, nounsOf } from "./wording.js";

export const DEMO = "demo";

export class State extends EventTarget {
  #titles = new Map();

  /** It turns false when the user moves on. */
  isCurrent = true;

  async load() {
    this.parameters = route().parameters;
    this.values = Object.fromEntries(this.parameters);
    await this.readStore();
    this.model = this.values.model ?? this.#usualModel();
    this.name = this.model && nameOf(this.model);
    if (!this.entry) return;
    [this.version, this.catalogue] = await Promise.all([
      this.versionOf(this.model),
      this.#readCatalogue(),
    ]);
  }

  /** The last one used, else the server's default, else one of the user's own, else the demo. */
  #usualModel() {
    const own = this.models.filter(({ name }) => name !== DEMO);
    const live = own.filter(({ aliases }) => aliases.live);
    const names = [...live, ...own].map(({ name }) => name);
    const choices = [
      this.values.new && nameOf(this.values.new),
      lastModel(),
      this.defaultName,
      ...names,
      DEMO,
    ];
    return choices.find((ref) => ref && this.entryOf(ref));
  }

  /** Gives whether the store has changed since it was last read. */
  async readStore(options) {
    const before = JSON.stringify(this.models);
    const listing = await get("models", {}, options);
    this.models = listing.models;
    this.defaultName = listing.default;
    const hasChanged = JSON.stringify(this.models) !== before;
    if (hasChanged) this.dispatchEvent(new Event("store"));
    return hasChanged;
  }

  async #readCatalogue() {
    if (!this.entry.has_catalogue) return null;
    try {
      return await get(`models/${segment(this.name)}/items`);
    } catch (error) {
      if (error.document?.code !== "damaged") throw error;
      this.catalogueFault = error; // the other views work without it, and an upload mends it
      return null;
    }
  }

  entryOf(ref) {
    return this.models.find(({ name }) => name === nameOf(ref));
  }

  /** The listing of the model in use. There is none until it has a version or a catalogue. */
  get entry() {
    return this.model && this.entryOf(this.model);
  }

  /** The version that a name, an alias or a number means, or null. */
  async versionOf(ref) {
    const entry = this.entryOf(ref);
    const [, which = "live"] = ref.split("@");
    const number = entry?.aliases[which] ?? Number(which);
    const listed = entry?.versions.find(({ version }) => version === number);
    if (listed || !entry?.next_offset || !number) return listed ?? null;
    return get(`models/${segment(ref)}`).catch(() => null); // too old to be listed, or deleted
  }

  /** That of the version in use, or failing that of the newest. */
  get manifest() {
    return (this.version ?? this.entry?.versions.at(-1))?.manifest;
  }

  get isLog() {
    return isOfLog(this.manifest);
  }

  get nouns() {
    return nounsOf(this.isLog || Boolean(this.titleColumn));
  }

  get isDemo() {
    return this.name === DEMO && this.manifest?.config?.delimiter === "none";
  }

  /** A catalogue of format 2 has no schema, so its title is known only by the field's name. */
  get titleColumn() {
    const { key_column: key, title_column: title, fields = {} } = this.catalogue ?? {};
    if (key || title) return title;
    const texts = Object.keys(fields).filter((name) => fields[name] === "text");
    const named = (pattern) => texts.find((name) => pattern.test(name));
    return named(/^(title|name)$/i) ?? named(/title|name|description/i);
  }

  /** Call before showing `words`, so that `title` has theirs. */
  async fetchTitles(words) {
    const wanted = [...new Set(words)].filter((word) => word && !this.#titles.has(word));
    const model = (this.version ?? this.entry?.versions.at(-1))?.model;
    if (!this.titleColumn || !wanted.length || !model) return;
    const { fields } = await post("fields", { words: wanted, fields: [this.titleColumn], model });
    this.noteTitles(wanted.map((key, at) => ({ key, fields: fields[at] })));
  }

  noteTitles(items) {
    for (const { key, fields } of items) this.#titles.set(key, fields?.[this.titleColumn]);
  }

  title(word) {
    return String(this.#titles.get(word) || word);
  }

  /** Calls `look` again and again, until the user moves on or the server refuses the key. */
  poll(look, pause = 1500) {
    setTimeout(async () => {
      if (!this.isCurrent) return;
      try {
        await look();
      } catch (error) {
        if ([401, 403].includes(error.status)) return;
      }
      this.poll(look, pause);
    }, pause);
  }
}
