"""Runs the guide's `billing.py`: FRAMEWORK ORDER commit|roll-back|crash."""

import datetime
import os
import signal
import sys

framework, order, ending = sys.argv[1:]
sys.path.insert(0, os.getcwd())
is_new = not os.path.exists("shop.db")


def interfere(*_, **__):
    """Called once the invoice has been inserted, and before it is committed."""
    if ending == "crash":
        os.kill(os.getpid(), signal.SIGKILL)
    if ending == "roll-back":
        raise RuntimeError("the payment failed")


if framework == "django":
    import django
    from django.conf import settings
    from django.db import connection
    from django.db.models.signals import post_save

    database = {"ENGINE": "django.db.backends.sqlite3", "NAME": "shop.db"}
    settings.configure(DATABASES={"default": database}, INSTALLED_APPS=[])
    django.setup()
    import billing

    if is_new:
        with connection.schema_editor() as editor:
            editor.create_model(billing.Invoice)
    post_save.connect(interfere)
    print(billing.invoice(int(order), datetime.date(2025, 12, 31)))
else:
    import billing
    import sqlalchemy
    from sqlalchemy.orm import sessionmaker

    engine = sqlalchemy.create_engine("sqlite:///shop.db")
    billing.Base.metadata.create_all(engine)
    sqlalchemy.event.listen(billing.Invoice, "after_insert", interfere)
    print(billing.invoice(sessionmaker(engine), int(order), datetime.date(2025, 12, 31)))
