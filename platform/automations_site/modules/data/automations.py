from django.db.models.signals import pre_save

from automations import permissions, sources
from automations_site.modules.data import access, renaming, source

_WRITING = [access.VIEW, access.ADD, access.CHANGE, access.DELETE]
# Builders do not define models, since whoever does can lift every limit on roles.
permissions.extend_roles(viewer=[access.VIEW], builder=_WRITING, admin=[*_WRITING, access.DEFINE])

sources.add_record_sources(source.source_named, source.offer)
pre_save.connect(renaming.follow_role, sender="automations.Role")
