from django.contrib import admin
from django.contrib.auth.views import LoginView, LogoutView
from django.urls import include, path
from django.views.generic import RedirectView

from automations_site.sign_in import sign_in

admin.site.site_header = admin.site.site_title = "Automations"
admin.site.site_url = None

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="admin:index")),
    path("admin/", admin.site.urls),
    path("sign-in/", LoginView.as_view(template_name="sign_in.html"), name="login"),
    path("sign-out/", LogoutView.as_view(), name="logout"),
    path("sign-in/<int:user_id>/<token>/", sign_in, name="sign-in"),
    path("", include("automations.urls")),
]
