from django.contrib import admin

import automations


class OrderAdmin(automations.RecordAdminMixin, admin.ModelAdmin):
    actions = ["lock"]
    list_filter = ["status"]
    change_form_template = "backoffice/order.html"

    def lock(self, request, orders):
        orders.update(status="locked")
