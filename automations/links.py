from django.urls import NoReverseMatch, reverse

# Set on a request that came through admin, which has checked its session and its CSRF token.
ADMIN_USER = "automations_admin_user"
MEMBER_SITE = "automations_members"


def link(name: str, *arguments: object) -> str:
    """A page's path, or nothing in a project that has not mounted it."""
    try:
        return reverse(name, args=arguments)
    except NoReverseMatch:
        return ""


def admin_link(user: object, page: str, *arguments: object) -> str:
    """In whichever site lets the user in."""
    staff = link(f"admin:{page}", *arguments) if getattr(user, "is_staff", False) else ""
    return staff or link(f"{MEMBER_SITE}:{page}", *arguments)
