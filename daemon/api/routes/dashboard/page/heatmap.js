// Draws a sample as a heat map, with its legend and the value under the pointer.

import { NOT_FINITE, scaleFor } from "./colours.js";
import { el } from "./dom.js";
import { count, figure } from "./format.js";

const RAMP_STEPS = 64;
const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

function paint(canvas, colours, width) {
  const image = new ImageData(
    Uint8ClampedArray.from(colours.flatMap((colour) => [...colour, 255])),
    width,
  );
  Object.assign(canvas, { width, height: image.height });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

function ramp({ low, high, colourOf }) {
  if (low > high) return []; // Nothing is finite.
  const shares = Array.from({ length: RAMP_STEPS }, (_, i) => i / (RAMP_STEPS - 1));
  const colours = shares.map((share) =>
    colourOf(Math.min(Math.max(low * (1 - share) + high * share, low), high)),
  );
  return [
    el("span", figure(low)),
    paint(el("canvas.ramp"), colours, RAMP_STEPS),
    el("span", figure(high)),
  ];
}

function swatches(values) {
  return Object.entries(NOT_FINITE).map(([name, colour]) => {
    const found = values.filter((value) => value === name).length;
    const swatch = el("span.swatch");
    swatch.style.background = `rgb(${colour})`;
    return found > 0 && el("span", swatch, `${count(found)} ${name}`);
  });
}

function probe(canvas, values, { rows, columns, indexOf }) {
  const readout = el(
    "code.muted",
    { role: "status" },
    "Point, or use the arrow keys, to read a value.",
  );
  const within = (place, extent) => Math.min(Math.max(Math.floor(place), 0), extent - 1);
  let row = 0;
  let column = 0;
  const moveTo = (down, across) => {
    row = within(down, rows);
    column = within(across, columns);
    const index = indexOf(row, column).join(", ");
    readout.textContent = `[${index}] = ${values[row * columns + column]}`;
  };
  canvas.onfocus = () => moveTo(row, column);
  canvas.onpointermove = canvas.onpointerdown = ({ offsetX, offsetY }) =>
    moveTo((offsetY / canvas.clientHeight) * rows, (offsetX / canvas.clientWidth) * columns);
  canvas.onkeydown = (event) => {
    const move = ARROWS[event.key];
    if (!move) return;
    event.preventDefault();
    moveTo(row + move[0], column + move[1]);
  };
  return readout;
}

/** The values are the sample's, flat and as the API gives them. */
export function heatmap(values, sample) {
  const numbers = values.map(Number);
  const scale = scaleFor(numbers);
  const canvas = el("canvas.heatmap", { tabIndex: 0, role: "img", ariaLabel: "Heat map" });
  canvas.classList.toggle("strip", sample.rows === 1);
  paint(canvas, numbers.map(scale.colourOf), sample.columns);
  return [
    canvas,
    el("div.controls.legend", ramp(scale), swatches(values)),
    probe(canvas, values, sample),
  ];
}
