class Router:
    def db_for_write(self, model, **_):
        return "other" if model._meta.label_lower == "depot.crate" else None

    db_for_read = db_for_write

    def allow_migrate(self, db, app_label, model_name=None, **_):
        return (db == "other") == ((app_label, model_name) == ("depot", "crate"))
