// Maps numbers to colours, as [red, green, blue].

// Both change evenly in lightness, so they can be read without telling hues apart.
const SEQUENTIAL = [
  [24, 28, 72],
  [36, 88, 138],
  [22, 148, 142],
  [122, 200, 112],
  [248, 234, 118],
];
const DIVERGING = [
  [28, 74, 150],
  [112, 162, 212],
  [243, 241, 236],
  [234, 156, 92],
  [164, 56, 24],
];

/** By the names that the API gives these values. */
export const NOT_FINITE = { NaN: [230, 40, 200], Infinity: [255, 30, 30], "-Infinity": [0, 0, 0] };

function blend(stops, share) {
  const place = share * (stops.length - 1);
  const i = Math.min(Math.floor(place), stops.length - 2);
  return stops[i].map((from, channel) => from + (stops[i + 1][channel] - from) * (place - i));
}

/**
 * The `low` and `high` of the finite numbers, and `colourOf(number)`. With both signs, zero is the
 * palest.
 */
export function scaleFor(numbers) {
  const finite = numbers.filter(Number.isFinite);
  const low = Math.min(...finite);
  const high = Math.max(...finite);
  const colourOfFinite =
    low < 0 && high > 0
      ? (number) => blend(DIVERGING, 0.5 + number / Math.max(-low, high) / 2)
      : (number) => blend(SEQUENTIAL, low === high ? 0.5 : (number - low) / (high - low));
  return { low, high, colourOf: (number) => NOT_FINITE[number] ?? colourOfFinite(number) };
}
