// A model's scores across its versions.
import { chart, drawLines } from "../charts/lines.js";
import { card, muted } from "../parts/layout.js";
import { BASELINES, countsRepeats } from "../parts/scores.js";
import { standingOf } from "../standing.js";

/** Each is { name, score, test }. Two scores compare only where their `test` is the same. */
function hitRateScores(manifest) {
  const { holdout, corpus, config } = manifest;
  if (!holdout) return [];
  const test =
    corpus &&
    JSON.stringify([
      corpus.sha256,
      holdout.cases,
      holdout.k,
      config.ordered,
      countsRepeats(manifest),
    ]);
  const baselines = Object.entries(BASELINES).map(([key, name]) => ({
    name,
    score: holdout.baselines[key]?.hit_rate,
    test,
  }));
  return [{ name: "Hit rate", score: holdout.hit_rate, test }, ...baselines];
}

/**
 * A check's questions aren't stored. It is the same test if it gave the version before the score
 * that that one had.
 */
function checkScores({ gate }) {
  const own = gate.checks.filter((check) => !(check.safeguard ?? check.name === "vocabulary"));
  return own.map(({ name, score, live_score: scoreBefore }, at) => {
    const namesakes = own.slice(0, at).filter((other) => other.name === name).length;
    return { name: namesakes ? `${name} (${namesakes + 1})` : name, score, scoreBefore };
  });
}

function fitnessScores({ fitness, corpus }, { words }) {
  const name = `Tells nearby ${words} from others (chance is 0.5)`;
  return fitness ? [{ name, score: fitness.score, test: corpus?.sha256 }] : [];
}

function seriesOf(state, scoresOf) {
  const series = {};
  for (const { model, version, manifest } of state.entry.versions.filter((one) => one.manifest)) {
    const isHeld = standingOf(state, model) === "held";
    for (const { name, score, test, scoreBefore } of scoresOf(manifest)) {
      if (typeof score !== "number") continue;
      const last = (series[name] ??= []).findLast((point) => !point.isHeld);
      const compares = test ? test === last?.test : scoreBefore === last?.y;
      series[name].push({
        x: version,
        y: score,
        test,
        isHeld,
        isApart: Boolean(last) && !compares,
      });
    }
  }
  return series;
}

/**
 * Hit rates where it has them, and its own checks. With neither, the gate's measure of what it
 * learnt.
 */
export function trendCard(state) {
  let series = seriesOf(state, (manifest) => [
    ...hitRateScores(manifest),
    ...checkScores(manifest),
  ]);
  if (!Object.keys(series).length)
    series = seriesOf(state, (manifest) => fitnessScores(manifest, state.nouns));
  if (!Object.values(series).some((points) => points.length > 1)) return null;
  const title = `Scores of ${state.name} across versions`;
  const element = chart(title);
  drawLines(element, series, { xTitle: "Version", yTitle: "Score" });
  return card(
    title,
    element,
    muted(
      "A line joins only scores from the same test. A cross marks a version that the gate held.",
    ),
  );
}
