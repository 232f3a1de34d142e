// JSON that keeps large integers, such as 64-bit ids. Node 20 has no hook for a number's digits,
// so they pass through JSON.parse and JSON.stringify in strings with a mark that no one can guess.

const MARK = `bigint-${crypto.randomUUID()}:`;
const MARKED = new RegExp(`"${MARK}(-?\\d+)"`, "g");
const MAY_HAVE_LARGE_INTEGER = /[:,[]\s*-?\d{16}/;
const ESCAPE_QUOTE_OR_NUMBER = /\\.|"|-?\d[\d.eE+-]*/g;

/**
 * As JSON.parse, but a 64-bit integer that a number would round is a bigint.
 * @param {string} json
 * @returns {any}
 */
export function parse(json) {
  if (!MAY_HAVE_LARGE_INTEGER.test(json)) return JSON.parse(json);
  let inString = false;
  const marked = json.replace(ESCAPE_QUOTE_OR_NUMBER, (token) => {
    if (token === '"') inString = !inString;
    const isLarge = !inString && /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token));
    return isLarge && fits64Bits(BigInt(token)) ? `"${MARK}${token}"` : token;
  });
  return JSON.parse(marked, (_, value) =>
    typeof value === "string" && value.startsWith(MARK) ? BigInt(value.slice(MARK.length)) : value,
  );
}

/**
 * As JSON.stringify, but it takes 64-bit bigints, and its text is always valid Unicode.
 * @param {object} value
 */
export function stringify(value) {
  try {
    return wellFormed(JSON.stringify(value));
  } catch {
    // A replacer is slow, so only a value that needs one gets it. Any other error is thrown again.
    const marked = JSON.stringify(value, (_, it) => (typeof it === "bigint" ? marked64Bits(it) : it));
    return wellFormed(marked.replace(MARKED, "$1"));
  }
}

/**
 * The server rounds any other integer to a float.
 * @param {bigint} integer
 */
function fits64Bits(integer) {
  return integer >= -(2n ** 63n) && integer < 2n ** 64n;
}

/** @param {bigint} integer */
function marked64Bits(integer) {
  if (fits64Bits(integer)) return `${MARK}${integer}`;
  throw new RangeError(`${integer} does not fit in 64 bits, so the server would round it; send it as a string`);
}

/**
 * Text that was cut inside an emoji holds half a surrogate pair, which is not UTF-8.
 * JSON.stringify escapes only such halves, so each of those escapes becomes U+FFFD.
 * @param {string} json
 */
function wellFormed(json) {
  if (!json.includes("\\ud")) return json;
  return json.replace(/\\\\|\\ud[89a-f][0-9a-f]{2}/g, (escape) => (escape === "\\\\" ? escape : "\ufffd"));
}
