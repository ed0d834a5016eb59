// Finds room for a map's labels.
// All lengths are in pixels, and a box is [left, top, right, bottom].

const FONT = "13px system-ui, sans-serif";
const LINE = 17; // a label's height
const LONGEST = 28; // characters
const MOST_LABELS = 90;
const MOST_TRIED = 1500;
const SIDES = [
  [1, 0],
  [-1, 0],
  [0, -1],
  [0, 1],
  [1, -1],
  [-1, 1],
  [-1, -1],
  [1, 1],
];

const ruler = document.createElement("canvas").getContext("2d");

export const overlap = (a, b) => a[0] < b[2] && b[0] < a[2] && a[1] < b[3] && b[1] < a[3];
export const boxAround = (x, y, across, down = across) => [
  x - across,
  y - down,
  x + across,
  y + down,
];

/** Cut between words, where it has several. */
function shortened(label) {
  if (label.length <= LONGEST) return label;
  const space = label.lastIndexOf(" ", LONGEST - 1);
  return `${label.slice(0, space > LONGEST / 2 ? space : LONGEST - 1)}…`;
}

/** Where a label's middle could go, the nearest first. One that would stick out slides inwards. */
function placesAround({ x, y }, half, width) {
  const ring = (step) =>
    SIDES.map(([side, down]) => [
      x + side * (half + 6 + step * 8),
      y + down * (LINE - 1 + step * LINE),
    ]);
  const slid = ([across, down]) => [Math.max(half + 1, Math.min(across, width - half - 1)), down];
  return [0, 1, 2].flatMap(ring).map(slid);
}

/**
 * Labels go to the `spots` in order, each to the nearest free place.
 * Among a few spots, none is labelled once
 * a more important one has found no place.
 * In a `crowd`, a label lies over its dot, and that one is passed over.
 */
export function placeLabels(spots, { width, height, crowd }) {
  const isInside = ([left, top, right, bottom]) =>
    left >= 0 && top >= 0 && right <= width && bottom <= height;
  const margin = crowd ? 6 : 0;
  const taken = [];
  const labels = [];
  for (const spot of spots.slice(0, MOST_TRIED)) {
    const text = shortened(spot.point.label);
    ruler.font = spot.point.main ? `bold ${FONT}` : FONT;
    const half = ruler.measureText(text).width / 2 + 3;
    const dot = boxAround(spot.x, spot.y, 3);
    const room = ([x, y]) => boxAround(x, y, half + margin, LINE / 2 + margin);
    const isFree = (place) =>
      isInside(room(place)) && !taken.some((box) => overlap(room(place), box));
    const places = crowd
      ? [[spot.x, spot.y]]
      : placesAround(spot, half, width).filter((place) => !overlap(room(place), dot));
    const coversNoDot = (place) =>
      !spots.some(({ x, y }) => overlap(room(place), boxAround(x, y, 2)));
    const free = (!crowd && places.filter(coversNoDot).find(isFree)) || places.find(isFree);
    if (!free && crowd) continue;
    if (!free) break;
    const [x, y] = free;
    taken.push(room(free), dot);
    const isBeside = Math.abs(y - spot.y) < LINE && Math.abs(x - spot.x) < half + 7;
    labels.push({ spot, text, x, y, isBeside, box: boxAround(x, y, half, LINE / 2) });
    if (labels.length === MOST_LABELS) break;
  }
  return labels;
}
