export const products = [
  { id: "mug", name: "Morning mug", glaze: "Rust", price: 28 },
  { id: "bowl", name: "Ramen bowl", glaze: "Indigo", price: 36 },
  { id: "vase", name: "Bud vase", glaze: "Chalk", price: 42 },
  { id: "teapot", name: "Teapot", glaze: "Charcoal", price: 84 },
  { id: "jug", name: "Milk jug", glaze: "Honey", price: 32 },
  { id: "plates", name: "Side plates", glaze: "Blush, set of four", price: 58 },
];
