import { add, lineTotal, totals } from "./basket.js";
import { products } from "./products.js";

const byId = (id) => document.getElementById(id);
let basket = products.slice(0, 2).reduce(add, []);

function card(template, product, detail) {
  const item = byId(template).content.cloneNode(true);
  item.querySelector("img").src = `/${product.id}.svg`;
  item.querySelector("h3").textContent = product.name;
  item.querySelector("p").textContent = detail;
  return item;
}

function productCard(product) {
  const item = card("product", product, product.glaze);
  const button = item.querySelector("button");
  button.id = `add-${product.id}`;
  button.textContent = `+ $${product.price}`;
  button.ariaLabel = `Add ${product.name} for $${product.price}`;
  button.onclick = () => show(add(basket, product));
  return item;
}

function basketLine(line) {
  const item = card("line", line.product, `Quantity ${line.quantity}`);
  item.querySelector("span").textContent = lineTotal(line).format();
  return item;
}

function show(next) {
  basket = next;
  byId("lines").replaceChildren(...basket.map(basketLine));
  byId("count").textContent = basket.reduce((count, line) => count + line.quantity, 0);
  byId("checkout").disabled = basket.length === 0;
  for (const [id, amount] of Object.entries(totals(basket))) byId(id).textContent = amount.format();
}

byId("products").replaceChildren(...products.map(productCard));
byId("checkout").onclick = () => {
  show([]);
  byId("status").textContent = "Thank you! This shop is an example, so nothing was charged.";
};
show(basket);
