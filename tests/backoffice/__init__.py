"""The admin pages of a project that uses RecordAdminMixin, under a strict content security policy."""
