"""Pages in Django admin, and the same pages as a site of their own for members who are not staff."""

from django.contrib import admin
from django.contrib.auth.forms import AuthenticationForm
from django.http import HttpRequest

from automations import models
from automations.admin import credentials, flows, members, notices, overview, runs, webhooks
from automations.links import MEMBER_SITE


class MemberSite(admin.AdminSite):
    site_header = site_title = "Automations"
    index_title = ""
    login_form = AuthenticationForm

    def has_permission(self, request: HttpRequest) -> bool:
        return request.user.is_active  # each page asks the access rules what they may see


member_site = MemberSite(MEMBER_SITE)

for model, page in {
    models.Overview: overview.OverviewAdmin,
    models.Flow: flows.FlowAdmin,
    models.Run: runs.RunAdmin,
    models.Approval: notices.ApprovalAdmin,
    models.Notification: notices.NotificationAdmin,
    models.AuditEntry: notices.AuditAdmin,
    models.Organization: members.OrganizationAdmin,
    models.Membership: members.MemberAdmin,
    models.Role: members.RoleAdmin,
    models.Secret: credentials.SecretAdmin,
    models.Token: credentials.TokenAdmin,
    models.Webhook: webhooks.IncomingAdmin,
    models.Subscription: webhooks.OutgoingAdmin,
}.items():
    for site in (admin.site, member_site):
        site.register(model, page)
