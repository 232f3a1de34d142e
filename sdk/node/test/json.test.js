// What the library's JSON keeps that Node's would lose.

import assert from "node:assert/strict";
import { test } from "node:test";
import { parse, stringify } from "../src/json.js";

test("only an integer that would be rounded is a bigint, and it is written back whole", () => {
  const json = '{"a":[9007199254740993,18446744073709551615,9007199254740991,1e+30,0.12345678901234566]}';
  const value = parse(json);
  assert.deepEqual(value.a, [9007199254740993n, 18446744073709551615n, 9007199254740991, 1e30, 0.12345678901234566]);
  assert.equal(stringify(value), json);
});

test("digits in a string stay text, whatever is escaped before them", () => {
  const strings = ['":9007199254740993', "\\", ",9007199254740993,", '\\"'.repeat(1_000_000)];
  const value = [...strings, 9007199254740993n];
  assert.deepEqual(parse(stringify(value)), value);
});

test("half an emoji becomes U+FFFD, and text that only looks like its escape stays", () => {
  assert.deepEqual(parse(stringify([`${"😀".slice(0, 1)} 😀 \\ud83d`])), ["\ufffd 😀 \\ud83d"]);
});

test("a cycle is still an error", () => {
  const cycle = {};
  cycle.self = cycle;
  assert.throws(() => stringify(cycle), /circular/);
});

test("an integer outside 64 bits is not written, and is read as the server rounds it", () => {
  assert.deepEqual(parse(stringify([-(2n ** 63n), 1e20])), [-(2n ** 63n), 1e20]);
  for (const integer of [2n ** 64n, -(2n ** 63n) - 1n]) assert.throws(() => stringify([integer]), /64 bits/);
});
