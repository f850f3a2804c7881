import currency from "currency.js";

const SHIPPING = 6.5;
const FREE_SHIPPING_FROM = 100;

export function add(basket, product) {
  if (!basket.some((line) => line.product === product)) return [...basket, { product, quantity: 1 }];
  return basket.map((line) => (line.product === product ? { product, quantity: line.quantity + 1 } : line));
}

export function lineTotal({ product, quantity }) {
  return currency(product.price).multiply(quantity);
}

export function totals(basket) {
  const subtotal = basket.reduce((sum, line) => sum.add(lineTotal(line)), currency(0));
  const shipping = currency(basket.length === 0 || subtotal.value >= FREE_SHIPPING_FROM ? 0 : SHIPPING);
  return { subtotal, shipping, total: subtotal.add(shipping) };
}
