// Verifies an agent's card with the official JS SDK: `verify.js URL`.

import assert from "node:assert/strict";
import console from "node:console";
import { createPublicKey } from "node:crypto";
import process from "node:process";

import { verifyAgentCardSignature } from "@a2a-js/sdk";

/**
 * @param {string} name
 * @returns {Promise<any>}
 */
async function wellKnown(name) {
  const headers = { "A2A-Version": "1.0" };
  return (await globalThis.fetch(`${process.argv[2]}/.well-known/${name}`, { headers })).json();
}

// The SDK logs each signature that does not hold, though one that does is enough.
console.debug = () => {};

// The JSON as received: the SDK's own resolver loses security schemes before it verifies.
const card = await wellKnown("agent-card.json");
for (const key of (await wellKnown("jwks.json")).keys) {
  const verify = verifyAgentCardSignature(async () => createPublicKey({ key, format: "jwk" }));
  try {
    await verify(card);
    await assert.rejects(verify({ ...card, name: `${card.name}!` }), /No valid signatures/);
    console.log("PASS", key.alg);
  } catch (error) {
    console.log("FAIL", `${key.alg}: ${error}`);
    process.exitCode = 1;
  }
}
