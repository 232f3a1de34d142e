// JSON that keeps large integers, such as 64-bit ids. Node 20 has no hook for a number's digits,
// so they pass through JSON.parse and JSON.stringify in strings with a mark that no one can guess.

const MARK = `bigint-${crypto.randomUUID()}:`;
const MARKED = new RegExp(`"${MARK}(-?\\d+)"`, "g");
const MAY_HAVE_LARGE_INTEGER = /[:,[]\s*-?\d{16}/;
const ESCAPE_QUOTE_OR_NUMBER = /\\.|"|-?\d[\d.eE+-]*/g;

/**
 * As JSON.parse, but an integer that a number would round is a bigint.
 * @param {string} json
 * @returns {any}
 */
export function parse(json) {
  if (!MAY_HAVE_LARGE_INTEGER.test(json)) return JSON.parse(json);
  let inString = false;
  const marked = json.replace(ESCAPE_QUOTE_OR_NUMBER, (token) => {
    if (token === '"') inString = !inString;
    const isLarge = !inString && /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token));
    return isLarge ? `"${MARK}${token}"` : token;
  });
  return JSON.parse(marked, (_, value) =>
    typeof value === "string" && value.startsWith(MARK) ? BigInt(value.slice(MARK.length)) : value,
  );
}

/**
 * As JSON.stringify, but it takes bigints, and its text is always valid Unicode.
 * @param {object} value
 */
export function stringify(value) {
  try {
    return wellFormed(JSON.stringify(value));
  } catch {
    // A replacer is slow, so only a value that needs one gets it. Any other error is thrown again.
    const marked = JSON.stringify(value, (_, it) => (typeof it === "bigint" ? `${MARK}${it}` : it));
    return wellFormed(marked.replace(MARKED, "$1"));
  }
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
