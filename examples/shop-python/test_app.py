from decimal import Decimal

from app import app, total


def test_the_total_counts_quantities():
    assert total([{"price": Decimal("0.10"), "quantity": 3}]) == Decimal("0.30")


def test_the_basket_shows_its_total():
    assert "$56.25" in app.test_client().get("/").text


def test_checkout_thanks_the_customer():
    assert "Thank you" in app.test_client().post("/").text
