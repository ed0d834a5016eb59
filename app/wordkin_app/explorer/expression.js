// Reads a sum of words, such as `sci-fi+film - book`, or an analogy, such as `man : king :: woman`.
// A key between double quotes is taken as it is. A term is { word, isMinus }.

const SIGNS = /([-+−–—])/;
const QUOTED = /"((?:[^"\\]|\\.)*)"/;
const ANALOGY = /^\s*(\S.*?)\s*:\s*([^\s:].*?)\s*::\s*([^\s:].*?)[\s:?]*$/;
const SPACED_SIGN = /\s[-+−–—]|[-+−–—]\s/;
const LONGEST_KEY = 6; // pieces

/**
 * Every run of pieces that could be one key. The pieces lie at even places, with the signs between
 * them.
 */
function spans(parts) {
  const found = [];
  for (let start = 0; start < parts.length; start += 2) {
    for (let end = start; end < Math.min(parts.length, start + 2 * LONGEST_KEY); end += 2) {
      found.push({
        start,
        end,
        text: parts
          .slice(start, end + 1)
          .join("")
          .trim(),
      });
    }
  }
  return found.filter(({ start, text }) => text && parts[start].trim());
}

/** The plain stretches lie at even places, with the quoted keys between them. */
function stretches(expression) {
  const [, a, b, c] = (!QUOTED.test(expression) && expression.match(ANALOGY)) || [];
  const sum = a ? written([{ word: b }, { word: a, isMinus: true }, { word: c }]) : expression;
  return sum.split(QUOTED).map((text, at) => (at % 2 ? text.replace(/\\(.)/g, "$1") : text));
}

/** The texts whose being a key decides the reading. */
export function candidates(expression) {
  const ofPlain = (plain) =>
    spans(plain.split(SIGNS)).flatMap(({ text }) => [text, ...text.split(/\s+/)]);
  return [
    ...new Set(stretches(expression).flatMap((text, at) => (at % 2 ? text : ofPlain(text)))),
  ].filter(Boolean);
}

/** Gives the terms, and whether a hyphen between two words `wasSplit` as a minus. */
export function read(expression, isKey) {
  // Someone who puts spaces around signs, or uses no other sign, means a bare hyphen as part of a
  // word.
  const hyphensJoin = SPACED_SIGN.test(expression) || !/[+−–—]/.test(expression);
  const reading = { terms: [], isMinus: false, wasSplit: false };
  for (const [at, text] of stretches(expression).entries()) {
    if (at % 2) addTerms(reading, [text].filter(Boolean));
    else readPlain(reading, text.split(SIGNS), isKey, hyphensJoin);
  }
  return reading;
}

function addTerms(reading, words) {
  reading.terms.push(...words.map((word) => ({ word, isMinus: reading.isMinus })));
  reading.isMinus = false;
}

function readPlain(reading, parts, isKey, hyphensJoin) {
  const all = spans(parts);
  const longestKey = (start) => all.findLast((span) => span.start === start && isKey(span.text));
  const isHyphen = (at) =>
    parts[at] === "-" && /\S$/.test(parts[at - 1]) && /^\S/.test(parts[at + 1]);
  for (let start = 0; start < parts.length; start += 2) {
    if (start > 0 && parts[start - 1] !== "+") reading.isMinus = !reading.isMinus;
    if (!parts[start].trim()) continue;
    let end = longestKey(start)?.end ?? start;
    const text = () =>
      parts
        .slice(start, end + 1)
        .join("")
        .trim();
    // Otherwise it is a minus only between two keys, and else inside a word that may be misspelt.
    const isInsideWord = () => hyphensJoin || !(isKey(text()) && longestKey(end + 2));
    while (isHyphen(end + 1) && isInsideWord()) end += 2;
    reading.wasSplit ||= isHyphen(end + 1);
    addTerms(reading, isKey(text()) ? [text()] : text().split(/\s+/));
    start = end;
  }
}

/** An expression that reads as these terms. */
export function written(terms) {
  const quoted = (word) =>
    /[-+−–—\s":]/.test(word) ? `"${word.replace(/["\\]/g, "\\$&")}"` : word;
  return terms
    .map(({ word, isMinus }, at) => (isMinus ? "- " : at ? "+ " : "") + quoted(word))
    .join(" ");
}
