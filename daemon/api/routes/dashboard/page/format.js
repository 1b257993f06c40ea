// Figures as people read them.

const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB"];

export const count = (value) => value.toLocaleString("en");

/** To three digits, or all of those before the point. */
export function figure(value) {
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-4 || size >= 1e9)) return value.toExponential(2);
  return value.toLocaleString(
    "en",
    size < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 },
  );
}

export function bytes(value) {
  const power = Math.min(Math.floor(Math.log2(value || 1) / 10), BYTE_UNITS.length - 1);
  return `${figure(value / 1024 ** power)} ${BYTE_UNITS[power]}`;
}

export function duration(ms) {
  if (ms === 0) return "0 ms";
  if (ms < 1) return `${figure(ms * 1000)} µs`;
  return ms < 1000 ? `${figure(ms)} ms` : `${figure(ms / 1000)} s`;
}

export const percent = (share) => `${Math.round(share * 100)}%`;

export const arrayType = ({ dtype, shape }) => `${dtype} [${shape.join(", ")}]`;

export const plural = (number, one, many = `${one}s`) =>
  `${count(number)} ${number === 1 ? one : many}`;
