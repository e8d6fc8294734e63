from django.apps import apps
from django.contrib import admin
from django.contrib.auth.decorators import login_required
from django.contrib.auth.views import LoginView, LogoutView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import include, path

import automations
from automations.links import admin_link
from automations_site.sign_in import sign_in

admin.autodiscover()
# Beat's two entries are not for editing, and schedules are flows.
_of_beat = [model for model in apps.get_models() if model._meta.app_label == "django_celery_beat"]
admin.site.unregister([model for model in _of_beat if admin.site.is_registered(model)])


@login_required
def home(request: HttpRequest) -> HttpResponse:
    return redirect(admin_link(request.user, "automations_flow_changelist"))


urlpatterns = [
    path("", home),
    path("favicon.ico", lambda request: HttpResponse(status=204)),
    path("members/", automations.member_site.urls),
    path("admin/", admin.site.urls),
    path("sign-in/", LoginView.as_view(template_name="sign_in.html"), name="login"),
    path("sign-out/", LogoutView.as_view(), name="logout"),
    path("sign-in/<int:user_id>/<token>/", sign_in, name="sign-in"),
    path("", include("automations.urls")),
]
