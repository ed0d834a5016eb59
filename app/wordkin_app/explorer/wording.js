// Numbers and nouns, as the page writes them.

const MISSING = "–";

export const whole = (number) => number?.toLocaleString("en") ?? MISSING;
export const fixed = (number, digits = 3) => number?.toFixed(digits) ?? MISSING;
export const percent = (share) =>
  typeof share === "number" ? `${fixed(100 * share, 1)}%` : MISSING;
export const small = (number) => number.toLocaleString("en", { maximumSignificantDigits: 2 });
export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
export const capital = (text) => text[0].toUpperCase() + text.slice(1);
export const when = (time) => new Date(time).toLocaleString();

/** A field's value, which may be a list or missing. */
export const cell = (value) => [value ?? MISSING].flat().join(", ");

export function size(bytes) {
  return bytes < 1e6 ? `${whole(Math.ceil(bytes / 1e3))} kB` : `${fixed(bytes / 1e6, 1)} MB`;
}

export function isOfLog(manifest) {
  const config = manifest?.config ?? {};
  return Boolean(config.item_column) || config.architecture === "session";
}

const OF_TEXT = {
  word: "word",
  words: "words",
  token: "token",
  tokens: "tokens",
  corpus: "corpus",
};
const OF_LOG = {
  word: "item",
  words: "items",
  token: "event",
  tokens: "events",
  corpus: "log",
  "one text": "one log",
  "add text": "add events",
  "little text": "little data",
};

export const nounsOf = (isLog) => (isLog ? OF_LOG : OF_TEXT);

// A noun that stands alone, and so is no part of a name, a file or a quotation.
const NOUN = /(?<=^|\s)(words?|tokens?|corpus|(?:one|add|little) text)(?=$|\s|'s|[.,:)](\s|$))/gi;

/** The server speaks of words and tokens. A shop reads of items and events. */
export function reworded(sentence, nouns) {
  return sentence.replace(NOUN, (found) => {
    const noun = nouns[found.toLowerCase()] ?? found;
    return found === capital(found) ? capital(noun) : noun;
  });
}
