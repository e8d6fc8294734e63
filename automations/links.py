from django.urls import NoReverseMatch, reverse


def link(name: str, *arguments: object) -> str:
    """A page's path, or nothing in a project that has not mounted it."""
    try:
        return reverse(name, args=arguments)
    except NoReverseMatch:
        return ""
