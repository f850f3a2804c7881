from django.db.models import Sum
from django.test import TestCase

from orders.models import Order


class Totals(TestCase):
    def test_the_database_adds_orders_up(self):
        Order.objects.bulk_create([Order(cents=40), Order(cents=2)])
        assert Order.objects.aggregate(total=Sum("cents")) == {"total": 42}
