from django.core.wsgi import get_wsgi_application

import automations_site.celery  # noqa: F401  (names the settings, and the app through which runs wake workers)

application = get_wsgi_application()
