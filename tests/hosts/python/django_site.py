"""Migrates, loads a fixture and adds rows: python django_site.py PORT USER PASSWORD"""

import json
import sys
from pathlib import Path

import django
import pymysql
from django.apps import apps
from django.conf import settings
from django.core.management import call_command

pymysql.install_as_MySQLdb()
port, user, password = sys.argv[1:]
login = {"HOST": "127.0.0.1", "PORT": port, "USER": user, "PASSWORD": password, "NAME": "ids"}
settings.configure(
    DATABASES={"default": {"ENGINE": "django.db.backends.mysql", **login}},
    INSTALLED_APPS=[f"django.contrib.{app}" for app in ("auth", "contenttypes", "sites")],
)
django.setup()
call_command("migrate", verbosity=0)

groups = [{"model": "auth.group", "pk": key, "fields": {"name": f"g{key}"}} for key in (1, 40)]
fields = {"username": "loaded", "password": "!", "groups": [1, 40]}
Path("rows.json").write_text(
    json.dumps([*groups, {"model": "auth.user", "pk": 7, "fields": fields}])
)
call_command("loaddata", "rows.json", verbosity=0)

User, Group = apps.get_model("auth.User"), apps.get_model("auth.Group")
Group.objects.bulk_create([Group(name=name) for name in ("g1", "new")], ignore_conflicts=True)
User.objects.create(username="made").groups.add(Group.objects.get(name="new"))
for each in User.objects.order_by("pk"):
    print(each.username, *(group.name for group in each.groups.order_by("pk")))
print(*(apps.get_model(name).objects.count() for name in ("auth.Permission", "sites.Site")))
