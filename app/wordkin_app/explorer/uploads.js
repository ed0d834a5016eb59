// Files on their way to the server's corpora.
import { get, segment, send } from "./api.js";

/** Gives its name there. It replaces nothing, and a file that this tab has sent already is not sent again. */
export async function upload(file) {
  const { corpora } = await get("corpora");
  const identity = `upload ${file.name} ${file.size} ${file.lastModified}`;
  const sent = corpora.find((corpus) => JSON.stringify(corpus) === sessionStorage.getItem(identity));
  if (sent) return sent.name;
  let name = file.name;
  for (let copy = 2; corpora.some((corpus) => corpus.name === name); copy++) name = `${copy}-${file.name}`;
  sessionStorage.setItem(identity, JSON.stringify(await send("PUT", `corpora/${segment(name)}`, file)));
  return name;
}

/** Files that are dropped anywhere on `panel` go to `input`. */
export function acceptDrops(panel, input) {
  for (const kind of ["dragover", "dragleave", "drop"]) {
    panel.addEventListener(kind, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      panel.classList.toggle("dropping", kind === "dragover");
      if (kind !== "drop") return;
      input.files = event.dataTransfer.files;
      input.dispatchEvent(new Event("change", { bubbles: true }));
    });
  }
  return panel;
}
