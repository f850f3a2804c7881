import assert from "node:assert/strict";
import test from "node:test";

import { add, totals } from "../src/basket.js";

const mug = { id: "mug", price: 28 };
const spoon = { id: "spoon", price: 0.1 };
const basketOf = (...products) => products.reduce(add, []);

test("adding a product twice raises its quantity", () => {
  assert.deepEqual(basketOf(mug, mug), [{ product: mug, quantity: 2 }]);
});

test("a small order pays for shipping", () => {
  assert.equal(totals(basketOf(mug)).total.format(), "$34.50");
});

test("shipping is free from $100", () => {
  assert.equal(totals(basketOf({ price: 100 })).shipping.value, 0);
});

test("cents add up exactly", () => {
  assert.equal(totals(basketOf(spoon, spoon, spoon)).subtotal.value, 0.3);
});
