// Choosing files, and sending them to the server's corpora.
import { get, segment, send } from "../api.js";
import { h } from "../parts/elements.js";
import { field, mistake } from "../parts/forms.js";
import { muted } from "../parts/layout.js";
import { size } from "../wording.js";

const CHECKED_BYTES = 16e6; // from the start of a file, by which an edit is noticed

/**
 * A browser keeps a file's date as it was at the choice, so only reading shows an edit. Some then
 * refuse to read it.
 */
async function checksum(file) {
  try {
    const start = new Uint8Array(
      await new Response(
        file.size > CHECKED_BYTES ? file.slice(0, CHECKED_BYTES) : file,
      ).arrayBuffer(),
    );
    return start.reduce((sum, byte) => (Math.imul(sum, 31) + byte) | 0, start.length);
  } catch {
    return null;
  }
}

/** A field for choosing or dropping files, which calls `onChange` at each choice. */
export function fileChooser({ label, hint, multiple = false, onChange }) {
  const input = h("input", {
    type: "file",
    name: "file",
    multiple,
    onchange: () => input.files.length && take(input.files),
  });
  const names = muted();
  const element = h("div", { class: "chooser" }, field(label, input, hint), names);
  let checksums = [];

  function take(files) {
    set([...files]);
    onChange();
  }

  function set(files) {
    chooser.files = files;
    checksums = files.map(checksum);
    names.textContent = files.map((file) => `${file.name} (${size(file.size)})`).join(", ");
    input.value = ""; // or choosing the same file again, after an edit, would go unnoticed
  }

  /** Refuses to go on with files that are no longer as they were previewed. */
  async function check() {
    const { files } = chooser;
    if (files.length > 1 && !multiple) throw mistake("file", "Choose one file.");
    for (const [at, file] of files.entries()) {
      const now = await checksum(file);
      if (now === null || now !== (await checksums[at])) {
        throw mistake(
          "file",
          `${file.name} has changed since it was chosen, or can't be read. Choose it again.`,
        );
      }
    }
  }

  const chooser = { element, files: [], take, clear: () => set([]), check };
  return chooser;
}

/** Files that are dropped anywhere on `area` go to `chooser`. */
export function acceptDrops(area, chooser) {
  for (const kind of ["dragover", "dragleave", "drop"]) {
    area.addEventListener(kind, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      area.classList.toggle("dropping", kind === "dragover");
      if (kind === "drop") chooser.take(event.dataTransfer.files);
    });
  }
  return area;
}

/**
 * Keeps the server's copies of a form's files in step with the choice. It replaces nothing that was
 * there.
 */
export function serverCopies() {
  const names = new Map(); // by file
  let queue = Promise.resolve();

  async function sync(files, spared) {
    for (const [file, name] of names) {
      if (files.includes(file)) continue;
      // A job has its own copy.
      if (name !== spared) await send("DELETE", `corpora/${segment(name)}`).catch(() => {});
      names.delete(file);
    }
    const taken = files.length ? (await get("corpora")).corpora.map(({ name }) => name) : [];
    for (const file of files.filter((one) => !taken.includes(names.get(one)))) {
      let name = file.name;
      for (let copy = 2; taken.includes(name); copy++) name = `${copy}-${file.name}`;
      await send("PUT", `corpora/${segment(name)}`, file);
      names.set(file, name);
      taken.push(name);
    }
    return files.map((file) => names.get(file));
  }

  /**
   * Gives the files' names on the server. One call waits for the last, so each is sent once.
   * A copy that is no longer chosen is deleted, unless it is `spared`.
   */
  return function namesOf(files, spared) {
    queue = queue.catch(() => {}).then(() => sync(files, spared));
    return queue;
  };
}
