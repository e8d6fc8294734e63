from django.contrib import admin

from tests.backoffice.pages import OrderAdmin
from tests.shop.models import Order

admin.site.register(Order, OrderAdmin)
