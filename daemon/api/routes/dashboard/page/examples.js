// Jobs to start from, as the text that goes into the box.

export const EXAMPLES = {
  "Fused layer": `{"ops": [
  {"op": "random", "shape": [64, 256], "out": "_x"},
  {"op": "random", "shape": [256, 4], "dist": "normal", "out": "_w"},
  {"op": "matmul", "a": "_x", "b": "_w", "out": "_h"},
  {"op": "map", "expr": "gelu(_h / 16 + 0.5)", "out": "_g"},
  {"op": "softmax", "x": "_g"}
]}`,

  "Small product": `{"op": "matmul",
 "a": [[1, 2], [3, 4]],
 "b": [[5, 6], [7, 8]]}`,

  "Make a buffer": `{"ops": [
  {"op": "arange", "start": -8, "stop": 8, "step": 0.015625, "out": "_x"},
  {"op": "reshape", "x": "_x", "shape": [-1, 1], "out": "_y"},
  {"op": "map", "expr": "sin(_x * _y / 4) * cos(_y)", "out": "ripples"}
], "ttl": 600}`,
};
