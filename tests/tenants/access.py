import automations
from tests.tenants.models import Seat, Tenant


class SeatAccess(automations.AccessBackend):
    def organizations(self, user):
        return Tenant.objects.filter(seat__user=user)

    def has_permission(self, user, permission, organization):
        return permission.partition(".")[2] in Seat.objects.get(user=user, tenant=organization).codenames

    def has_any_role(self, user, names, organization):
        return user.username in names
