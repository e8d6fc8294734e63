"""The one-time link that `up` prints, so that nobody needs a default password."""

from django.conf import settings
from django.contrib.auth import get_user_model, login
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.http import HttpRequest, HttpResponse, HttpResponseForbidden
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_GET

from automations.access.backends import User


class _Tokens(PasswordResetTokenGenerator):
    key_salt = "automations_site.sign_in"

    def _make_hash_value(self, user: User, timestamp: int) -> str:
        # Signing in changes last_login, and so spends the link.
        return f"{user.pk}{user.password}{user.last_login}{timestamp}"


def sign_in_path(user: User) -> str:
    return reverse("sign-in", args=[user.pk, _Tokens().make_token(user)])


@require_GET
def sign_in(request: HttpRequest, user_id: int, token: str) -> HttpResponse:
    user = get_user_model().objects.filter(pk=user_id, is_active=True).first()
    if user and _Tokens().check_token(user, token):
        login(request, user, settings.AUTHENTICATION_BACKENDS[-1])
    elif not request.user.is_authenticated:
        return HttpResponseForbidden("This link is used up. `automations sign-in` prints a new one.", "text/plain")
    return redirect("admin:automations_flow_changelist")
