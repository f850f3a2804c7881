from decimal import Decimal

from flask import Flask, render_template

app = Flask(__name__)

BASKET = [
    {"name": "Ethiopia Guji", "notes": "Peach, jasmine", "price": Decimal("17.50"), "quantity": 2},
    {"name": "Colombia Huila", "notes": "Cherry, cocoa", "price": Decimal("15.00"), "quantity": 1},
    {"name": "Paper filters", "notes": "Box of 100", "price": Decimal("6.25"), "quantity": 1},
]


def total(basket):
    return sum(line["price"] * line["quantity"] for line in basket)


@app.get("/")
def basket_page():
    return render_template("basket.html", basket=BASKET, total=total(BASKET))


@app.post("/")
def checkout():
    return render_template("basket.html", basket=[])
