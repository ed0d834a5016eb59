// Reads a sum of words, such as `sci-fi+film - book`. A sign is part of a word only where the model has that key.

const SIGNS = /([-+−–—])/;
const LONGEST_KEY = 6; // pieces

/** Every run of pieces that could be one key. The pieces lie at even places, with the signs between them. */
function spans(parts) {
  const found = [];
  for (let start = 0; start < parts.length; start += 2) {
    for (let end = start; end < Math.min(parts.length, start + 2 * LONGEST_KEY); end += 2) {
      found.push({ start, end, text: parts.slice(start, end + 1).join("").trim() });
    }
  }
  return found.filter(({ start, text }) => text && parts[start].trim());
}

/** The texts whose being a key decides the reading. */
export const candidates = (expression) => [...new Set(spans(expression.split(SIGNS)).flatMap(({ text }) => [text, ...text.split(/\s+/)]))];

/** Gives {word, isMinus} for each term. */
export function read(expression, isKey) {
  const parts = expression.split(SIGNS);
  const all = spans(parts);
  const longestKey = (start) => all.findLast((span) => span.start === start && isKey(span.text));
  const isHyphen = (at) => parts[at] === "-" && /\S$/.test(parts[at - 1]) && /^\S/.test(parts[at + 1]);
  const terms = [];
  for (let start = 0, isMinus = false; start < parts.length; start += 2) {
    isMinus = isMinus !== (start > 0 && parts[start - 1] !== "+");
    if (!parts[start].trim()) continue;
    // A bare hyphen is a minus only between two keys. Otherwise it is inside a word that may be misspelt.
    let end = longestKey(start)?.end ?? start;
    const text = () => parts.slice(start, end + 1).join("").trim();
    while (isHyphen(end + 1) && !(isKey(text()) && longestKey(end + 2))) end += 2;
    const words = isKey(text()) ? [text()] : text().split(/\s+/);
    terms.push(...words.map((word) => ({ word, isMinus })));
    [start, isMinus] = [end, false];
  }
  return terms;
}

export const written = (terms) => terms.map(({ word, isMinus }, at) => (isMinus ? "- " : at ? "+ " : "") + word).join(" ");
