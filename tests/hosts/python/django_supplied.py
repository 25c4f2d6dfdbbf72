"""Migrates, and adds users in each of Django's ways: python django_supplied.py PORT PREFIX"""

import sys

import django
from django.apps import apps
from django.conf import settings
from django.core.management import call_command

port, prefix = sys.argv[1:]
login = {"HOST": "127.0.0.1", "PORT": port, "USER": "seqmark", "PASSWORD": "s3cret", "NAME": "ids"}
settings.configure(
    DATABASES={"default": {"ENGINE": "django.db.backends.postgresql", **login}},
    INSTALLED_APPS=[f"django.contrib.{app}" for app in ("auth", "contenttypes")],
)
django.setup()
call_command("migrate", verbosity=0)

User = apps.get_model("auth.User")
users = [User.objects.create(username=f"{prefix}-made")]
users += User.objects.bulk_create([User(username=f"{prefix}-{place}") for place in range(2)])
users.append(User.objects.get_or_create(username=f"{prefix}-got")[0])
print(*(user.pk for user in users))
