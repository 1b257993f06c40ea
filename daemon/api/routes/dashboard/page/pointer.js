// Finds where a JSON pointer (RFC 6901) leads in a JSON text.

const TOKEN = /"(?:[^"\\]|\\.)*"|[[\]{}]|[^\s[\]{}:,"]+/g;

const NESTING = { "[": 1, "{": 1, "]": -1, "}": -1 };

/** The index of the token after the value that begins at token `i`. */
function skipValue(tokens, i) {
  let end = i;
  let depth = 0;
  do depth += NESTING[tokens[end++][0]] ?? 0;
  while (depth > 0);
  return end;
}

/** The first token of a member or element of the value at token `i`, or null. */
function findChild(tokens, i, name) {
  if (NESTING[tokens[i][0]] !== 1) return null;
  const isObject = tokens[i][0] === "{";
  for (let at = i + 1, index = 0; NESTING[tokens[at][0]] !== -1; index++) {
    const key = isObject ? JSON.parse(tokens[at++][0]) : String(index);
    if (key === name) return at;
    at = skipValue(tokens, at);
  }
  return null;
}

/**
 * The [start, end] of the value, or of its nearest parent if it is missing. The text must be valid.
 */
export function locate(text, pointer) {
  const tokens = [...text.matchAll(TOKEN)];
  let first = 0;
  for (const step of pointer.split("/").slice(1)) {
    const child = findChild(tokens, first, step.replaceAll("~1", "/").replaceAll("~0", "~"));
    if (child === null) break;
    first = child;
  }
  const last = tokens[skipValue(tokens, first) - 1];
  return [tokens[first].index, last.index + last[0].length];
}
