import automations
from tests.tenants.models import Shop


class ShopAccess(automations.AccessBackend):
    def organizations(self, user):
        return Shop.objects.filter(keeper=user)

    def has_permission(self, user, permission, organization):
        return True
