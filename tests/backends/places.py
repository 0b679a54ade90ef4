"""A fresh state on a server, and folders that use it."""

import json
import re
from itertools import count

from tests.backends import gitlab, servers
from tests.support.project import Project

KINDS = ("http", "pg", "s3", "dynamodb", "swift")


def hcl(settings):
    return "".join(f"    {name} = {json.dumps(value)}\n" for name, value in settings.items())


class Place:
    def __init__(self, folder, type, settings, environment):
        self.type, self.settings = type, settings
        self.environment = {"AWS_EC2_METADATA_DISABLED": "true", **environment}
        self._folders = (folder / f"{type}-{number}" for number in count())

    @property
    def block(self):
        return f'terraform {{\n  backend "{self.type}" {{\n{hcl(self.settings)}  }}\n}}\n'

    def checkout(self, text="", tool=None, init=True):
        """As a colleague or a CI runner would have it."""
        project = Project(next(self._folders), self.environment, tool=tool).write(text).write(self.block, "backend.tf")
        if init:
            project.run("init")
        return project


def http(port, name):
    address = f"http://127.0.0.1:{port}/state/{name}"
    settings = {"address": address, "lock_address": f"{address}/lock", "unlock_address": f"{address}/lock"}
    settings |= {"lock_method": "POST", "unlock_method": "DELETE", "username": gitlab.USER, "retry_max": 0}
    return "http", settings, {"TF_HTTP_PASSWORD": gitlab.PASSWORD}


def pg(port, name):
    settings = {"conn_str": f"postgres://berm@127.0.0.1:{port}/postgres?sslmode=disable", "schema_name": name}
    return "pg", settings, {"PGPASSWORD": servers.PG_PASSWORD}


def s3(port, name, dynamodb=None):
    settings = {"bucket": "states", "key": f"{name}/terraform.tfstate", "region": "us-east-1", "use_path_style": True}
    settings |= {f"skip_{check}": True for check in ("credentials_validation", "requesting_account_id")}
    settings |= {"skip_metadata_api_check": True, "max_retries": 3, "endpoints": {"s3": f"http://127.0.0.1:{port}"}}
    if dynamodb:
        settings["endpoints"]["dynamodb"] = f"http://127.0.0.1:{dynamodb}"
    return "s3", settings | ({"dynamodb_table": "locks"} if dynamodb else {"use_lockfile": True}), servers.KEYS


def listed(project):
    return project.run("state", "list").stdout.split()


def lock_id(result):
    return re.search(r" ID: +(\S+)", result.text)[1]
