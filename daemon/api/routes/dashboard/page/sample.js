// Chooses the elements of a buffer that its preview shows, which are few however large it is.

const MOST_PER_SIDE = 128;
const MOST_IN_A_STRIP = 512;

/**
 * Even steps along the last two axes, at the given indices of the others. Returns the `slices` for
 * the op, the `steps`, the sample's `rows` and `columns`, and `indexOf(row, column)`, which is
 * where that element is in the buffer.
 */
export function sampleOf(shape, leading) {
  const extents = shape.slice(-2);
  const most = extents.length === 1 ? MOST_IN_A_STRIP : MOST_PER_SIDE;
  const steps = extents.map((extent) => Math.ceil(extent / most));
  const counts = extents.map((extent, axis) => Math.ceil(extent / steps[axis]));
  return {
    slices: [
      ...leading.map((index) => [index, index + 1]),
      ...extents.map((extent, axis) => [0, extent, steps[axis]]),
    ],
    steps,
    rows: counts.at(-2) ?? 1,
    columns: counts.at(-1) ?? 1,
    indexOf: (...cell) => [
      ...leading,
      ...cell.slice(-steps.length).map((place, axis) => place * steps[axis]),
    ],
  };
}
