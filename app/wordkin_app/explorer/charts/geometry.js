// Flattens vectors onto a plane.

const dot = (a, b) => a.reduce((sum, x, at) => sum + x * b[at], 0);
export const plus = (a, scale, b) => a.map((x, at) => x + scale * b[at]);
export const unit = (a) =>
  plus(
    a.map(() => 0),
    1 / (Math.sqrt(dot(a, a)) || 1),
    a,
  );
const without = (a, axis) => plus(a, -dot(a, axis), axis);

/** The plane that holds the directions `first` and `second`. */
export function onPlane(vectors, first, second) {
  const x = unit(first);
  const y = unit(without(second, x));
  return vectors.map((vector) => [dot(vector, x), dot(vector, y)]);
}

/** The plane of their two principal components, by power iteration. */
export function flatten(vectors) {
  const zero = vectors[0].map(() => 0);
  const mean = vectors.reduce((sum, vector) => plus(sum, 1 / vectors.length, vector), zero);
  const principal = (rows) => {
    let axis = zero.map((_, at) => Math.sin(at + 1));
    for (let round = 0; round < 60; round++)
      axis = unit(rows.reduce((sum, row) => plus(sum, dot(row, axis), row), zero));
    return axis;
  };
  const centred = vectors.map((vector) => plus(vector, -1, mean));
  const first = principal(centred);
  return onPlane(centred, first, principal(centred.map((row) => without(row, first))));
}
