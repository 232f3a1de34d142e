// Parts as a handler has them, and as the wire has them.

import { inspect } from "node:util";

/** @import { WirePart } from "./model.js" */

/**
 * Has one of `text`, `data`, `raw` (a file's bytes) and `url`.
 * @typedef {Omit<WirePart, "raw"> & {raw?: Uint8Array}} Part
 */
/** @typedef {string | Part | (string | Part)[]} Content Text, a part, or several. */

/**
 * @param {WirePart} part
 * @returns {Part}
 */
export function fromWire({ raw, ...rest }) {
  return raw === undefined ? rest : { ...rest, raw: Buffer.from(raw, "base64") };
}

/**
 * @param {Content} content
 * @returns {WirePart[]}
 */
export function toParts(content) {
  return Array.isArray(content) ? content.map(toPart) : [toPart(content)];
}

/** @param {Content | null | undefined} words */
export function toWords(words) {
  if (words === undefined || words === null) return null;
  if (typeof words === "string") return words;
  return toParts(words);
}

/**
 * Names a wrong value in an error, without filling the log.
 * @param {unknown} value
 */
export function describe(value) {
  return inspect(value, { depth: 0, maxArrayLength: 3, maxStringLength: 40, breakLength: Infinity }).slice(0, 200);
}

/**
 * @param {string | Part} part
 * @returns {WirePart}
 */
function toPart(part) {
  if (typeof part === "string") return { text: part };
  const contents = [part?.text, part?.data, part?.raw, part?.url];
  if (contents.filter((it) => it !== undefined).length !== 1) {
    throw new TypeError(`a part is a string, or has one of text, data, raw and url; got ${describe(part)}`);
  }
  if (part.raw === undefined) return /** @type {WirePart} */ (part);
  if (!(part.raw instanceof Uint8Array)) {
    throw new TypeError(`a part's raw is a Buffer or a Uint8Array; got ${describe(part.raw)}`);
  }
  return { ...part, raw: Buffer.from(part.raw).toString("base64") };
}
