"""Public. Adding pages to admin and to the members' site."""

from automations.admin import add_admin_page, member_site
from automations.admin.forms import FormAdmin
from automations.admin.merging import Lines

__all__ = ["FormAdmin", "Lines", "add_admin_page", "member_site"]
