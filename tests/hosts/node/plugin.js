// A plugin that draws IDs and numbers from its host. Its world is in tests/components/plugin/wit.
//   npx jco componentize plugin.js --wit wit --world-name plugin --disable all --out plugin.wasm
import { nextNumber } from "seqmark:hosting/numbers@1.1.0";
import { nextValue } from "seqmark:ids/sequence@1.0.0";

/** @param {() => string} draw */
function withItsMessage(draw) {
  try {
    return draw();
  } catch (error) {
    throw /** @type {{ payload: { val: string } }} */ (error).payload.val;
  }
}

/** @param {string} sequence @param {string} item */
export function placeOrder(sequence, item) {
  return withItsMessage(() => `order ${nextValue(sequence)}: ${item}`);
}

/** @param {string} sequence @param {string | undefined} order */
export function receipt(sequence, order) {
  return withItsMessage(() => nextNumber(sequence, order));
}
