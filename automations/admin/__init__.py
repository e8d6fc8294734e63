"""Pages in Django admin, and the same pages as a site of their own for members who are not staff."""

from django.contrib import admin
from django.db.models import Model

from automations import models
from automations.admin import browsers, credentials, flows, members, notices, overview, runs, themes, webhooks
from automations.admin.base import ScopedAdmin
from automations.links import MEMBER_SITE
from automations.sites import MemberSite

member_site = MemberSite(MEMBER_SITE)
member_site.login_form = themes.LoginForm  # admin's own lets only staff in


def add_admin_page(model: type[Model], page: type[ScopedAdmin]) -> None:
    for site in (admin.site, member_site):
        site.register(model, page)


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
    models.Pairing: browsers.PairingAdmin,
    models.Webhook: webhooks.IncomingAdmin,
    models.Subscription: webhooks.OutgoingAdmin,
}.items():
    add_admin_page(model, page)
