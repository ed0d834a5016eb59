// Words as labelled dots on a plane, which can be zoomed, moved and opened.
import { fill, h, svg } from "../parts/elements.js";
import { button } from "../parts/forms.js";
import { muted } from "../parts/layout.js";
import { whole } from "../wording.js";
import { boxAround, overlap, placeLabels } from "./labels.js";

// The middle of what is seen and its width, as shares of the whole map.
const WHOLE = { x: 0.5, y: 0.5, span: 1 };
const ZOOM = 0.6;
const STEP = 0.2;
const REACH = { mouse: 10, touch: 22 }; // pixels from a dot within which it is picked
const DRAG = 4; // pixels that make a press a drag

const framings = new Map(); // by the map's name, so that Back finds the zoom as it was left

/**
 * `points` are { label, open, x, y, main, colour }, the most important first.
 * `outline` is a list of [x, y]. `name` is the same whenever the map is.
 */
export function wordMap({ name, description, points, outline = [], crowd = false }) {
  const radiusOf = ({ main }) => (points.length > 500 ? 2 : main ? 5.5 : 3.5);
  const dots = points.map((point) =>
    svg("circle", { r: radiusOf(point), fill: point.colour, class: point.main && "main" }),
  );
  const corners = svg("polyline");
  const texts = svg("g");
  const scene = svg("g", {}, corners, svg("g", { class: "dots" }, dots.toReversed()), texts);
  const tip = h("div", { class: "tip", hidden: true });
  const element = h(
    "div",
    { class: crowd ? "map crowd" : "map", role: "img", "aria-label": description },
    svg("svg", {}, scene),
    tip,
  );
  const tally = muted();
  const toShares = scaler([...points.map(({ x, y }) => [x, y]), ...outline], crowd ? 0.03 : 0.12);
  const framing = () => framings.get(name) ?? WHOLE;
  let spots = [];
  let labels = [];

  function draw() {
    const { clientWidth: width, clientHeight: height } = element;
    if (!width) return;
    const frame = framing();
    const toPixels = (place) => {
      const [x, y] = toShares(place);
      return [
        width * (0.5 + (x - frame.x) / frame.span),
        height * (0.5 - (y - frame.y) / frame.span),
      ];
    };
    const all = points.map((point, at) => {
      const [x, y] = toPixels([point.x, point.y]);
      dots[at].setAttribute("cx", x);
      dots[at].setAttribute("cy", y);
      return { point, x, y, radius: radiusOf(point) };
    });
    spots = all.filter(({ x, y }) => x >= 0 && y >= 0 && x <= width && y <= height);
    labels = placeLabels(spots, { width, height, crowd });
    corners.setAttribute("points", outline.map(toPixels).join(" "));
    scene.removeAttribute("transform");
    fill(texts, labels.map(drawLabel));
    fill(
      tally,
      `${whole(spots.length)} in view, ${whole(labels.length)} labelled.`,
      labels.length < spots.length && " Zoom in for more labels.",
    );
    tip.hidden = true;
  }

  function move({ zoom = 1, right = 0, up = 0 }) {
    const { x, y, span } = framing();
    framings.set(name, { x: x + right * span, y: y + up * span, span: span * zoom });
    draw();
  }

  function reset() {
    framings.delete(name);
    draw();
  }

  followPointer({
    element,
    scene,
    tip,
    move,
    spotAt: (place, reach) => spotAt(place, reach, spots, labels),
  });
  new ResizeObserver(draw).observe(element);
  const controls = [
    button("+", () => move({ zoom: ZOOM }), "Zoom in"),
    button("−", () => move({ zoom: 1 / ZOOM }), "Zoom out"),
    button("←", () => move({ right: -STEP }), "Left"),
    button("→", () => move({ right: STEP }), "Right"),
    button("↑", () => move({ up: STEP }), "Up"),
    button("↓", () => move({ up: -STEP }), "Down"),
    button("Reset", reset),
  ];
  return [element, h("div", { class: "row tight" }, controls, tally)];
}

/** Gives a function from a place to its shares of the map's width and height. */
function scaler(places, margin) {
  const [across, up] = [0, 1].map((axis) => {
    const values = places.map((place) => place[axis]);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    return (value) => 0.5 + (value - (low + high) / 2) / ((high - low || 1) * (1 + 2 * margin));
  });
  return ([x, y]) => [across(x), up(y)];
}

const within = (value, low, high) => Math.max(low, Math.min(value, high));

function drawLabel({ spot, text, x, y, isBeside, box: [left, top, right, bottom] }) {
  const leader = {
    x1: spot.x,
    y1: spot.y,
    x2: within(spot.x, left, right),
    y2: within(spot.y, top, bottom),
  };
  return [
    !isBeside && svg("line", leader),
    svg("text", { x, y, class: spot.point.main && "main" }, text),
  ];
}

const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

/** The dot under the pointer, else that of the label under it, else the nearest within reach. */
function spotAt(place, reach, spots, labels) {
  if (!spots.length) return null;
  const nearest = spots.reduce((best, spot) =>
    distance(spot, place) < distance(best, place) ? spot : best,
  );
  if (distance(nearest, place) <= nearest.radius + 1) return nearest;
  const label = labels.find(({ box }) => overlap(box, boxAround(place.x, place.y, 0)));
  return label?.spot ?? (distance(nearest, place) <= reach ? nearest : null);
}

/**
 * A mouse previews, drags and opens. A finger scrolls the page: its first tap previews, and its
 * second opens.
 */
function followPointer({ element, scene, tip, move, spotAt }) {
  let press = null;
  let tapped = null;

  function placeOf({ clientX, clientY }) {
    const { left, top } = element.getBoundingClientRect();
    return { x: clientX - left, y: clientY - top };
  }

  function preview(spot, advice) {
    tip.hidden = !spot;
    element.classList.toggle("pointing", Boolean(spot));
    if (!spot) return;
    fill(tip, spot.point.label, advice && h("small", {}, advice));
    const left = within(spot.x - tip.offsetWidth / 2, 0, element.clientWidth - tip.offsetWidth);
    tip.style.left = `${left}px`;
    tip.style.top = `${spot.y > tip.offsetHeight + 10 ? spot.y - tip.offsetHeight - 10 : spot.y + 10}px`;
  }

  function onPress(event) {
    press = { ...placeOf(event), isTouch: event.pointerType === "touch", isDrag: false };
    if (!press.isTouch) element.setPointerCapture(event.pointerId);
  }

  function onMove(event) {
    if (event.pointerType === "touch") return;
    const place = placeOf(event);
    if (press) press.isDrag ||= distance(press, place) > DRAG;
    if (press?.isDrag)
      scene.setAttribute("transform", `translate(${place.x - press.x} ${place.y - press.y})`);
    preview(!press?.isDrag && spotAt(place, REACH.mouse));
  }

  function onRelease(event) {
    const [start, place] = [press, placeOf(event)];
    press = null;
    if (!start || event.button !== 0) return;
    if (start.isDrag)
      move({
        right: (start.x - place.x) / element.clientWidth,
        up: (place.y - start.y) / element.clientHeight,
      });
    else if (start.isTouch) tap(place);
    else spotAt(place, REACH.mouse)?.point.open();
  }

  function tap(place) {
    const spot = spotAt(place, REACH.touch);
    const isAgain =
      !tip.hidden &&
      tapped &&
      (spot === tapped.spot || distance(place, tapped.place) <= REACH.mouse);
    if (isAgain) return tapped.spot.point.open();
    tapped = { spot, place };
    return preview(spot, "Tap again to open");
  }

  element.addEventListener("pointerdown", (event) => event.button === 0 && onPress(event));
  element.addEventListener("pointermove", onMove);
  element.addEventListener("pointerup", onRelease);
  element.addEventListener("pointercancel", () => (press = null));
  element.addEventListener(
    "pointerleave",
    ({ pointerType }) => pointerType !== "touch" && preview(null),
  );
}
