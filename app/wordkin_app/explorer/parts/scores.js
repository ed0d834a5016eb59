// A session model's scores, each beside its plain baselines, and what they mean.
import { fixed, percent, whole } from "../wording.js";
import { h } from "./elements.js";
import { folded, list, muted, table } from "./layout.js";

export const BASELINES = { counts: "Plain counts", popular: "Popularity" };

/**
 * Of the versions that have one, those of format 2 counted an item that was already in its session.
 */
export const countsRepeats = (manifest) => manifest.format < 3;

export function hitRates({ holdout }) {
  const { k, cases, baselines } = holdout;
  const row = (label, scores) => [label, percent(scores.hit_rate), fixed(scores.mrr)];
  const rivals = Object.keys(BASELINES).filter((name) => baselines[name]);
  const rows = [
    row("This version", holdout),
    ...rivals.map((name) => row(BASELINES[name], baselines[name])),
  ];
  return [
    table("Hit rates", [`On ${whole(cases)} held-out events`, `Hit rate at ${k}`, "MRR"], rows),
    holdout.customers && customerScores(holdout),
  ];
}

function customerScores({ k, customers: { cart, next_session: next } }) {
  const row = (label, scores) => [label, percent(scores.score), percent(scores.own_frequent)];
  return table(
    "Scores with a customer's history",
    ["With a customer's history", "This version", "Their usual items"],
    [
      row(`A cart: hit rate at ${k}`, cart),
      row(`The next order: share of the top ${k} that is in it`, next),
    ],
  );
}

/** The gate's match, which this version and the live one played on the same events. */
export function matchTable({ model, manifest: { match } }) {
  if (!match) return null;
  const rows = [
    [model, percent(match.hit_rate)],
    [`${match.against}, which was live`, percent(match.live_hit_rate)],
  ];
  return [
    table(
      "The gate's match",
      [`The gate's match, on ${whole(match.cases)} events that neither had seen`, "Hit rate"],
      rows,
    ),
    muted(`Luck alone moves the gap by about ${fixed(100 * match.standard_error, 1)} points.`),
  ];
}

const MEANINGS = {
  "Held-out events": "The last events of the log, which were kept from the model so as to test it.",
  "Hit rate": "How often the item that really came next was among those recommended.",
  MRR:
    "Mean reciprocal rank: the average of 1 if that item was first, 1/2 if second " +
    "and so on, or 0 if it was missed.",
  "Plain counts":
    "Recommending what most often went with the same items in the log, with nothing learnt.",
  Popularity: "Recommending the most frequent items to everyone.",
};

export function scoreMeanings() {
  const entries = Object.entries(MEANINGS).map(([term, meaning]) => [
    h("strong", {}, `${term}. `),
    meaning,
  ]);
  return folded("What these scores mean", list(entries));
}
