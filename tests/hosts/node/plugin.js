// A plugin that draws IDs from its host. Its world is in tests/components/plugin/wit.
//   npx jco componentize plugin.js --wit wit --world-name plugin --disable all --out plugin.wasm
import { nextValue } from "seqmark:ids/sequence@1.0.0";

/** @param {string} sequence @param {string} item */
export function placeOrder(sequence, item) {
  try {
    return `order ${nextValue(sequence)}: ${item}`;
  } catch (error) {
    throw /** @type {{ payload: { val: string } }} */ (error).payload.val;
  }
}
