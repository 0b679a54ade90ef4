"""Clients for S3 and DynamoDB, from the s3 backend's settings and the AWS_* variables."""

import gzip
from contextlib import suppress
from pathlib import Path
from typing import Any

import botocore.session
import msgspec
import urllib3
from botocore import credentials
from botocore.config import Config
from botocore.loaders import JSONFileLoader, Loader

from berm.paths import local_path
from berm.state.backends import Surroundings
from berm.state.backends.settings import Settings, invalid, one_of, seconds
from berm.version import __version__

_FLAT_ROLE = {name: name for name in ("role_arn", "session_name", "external_id")} | {
    f"assume_role_{name}": name for name in ("duration_seconds", "policy", "policy_arns", "tags", "transitive_tag_keys")
}
_WEB_IDENTITY = ("role_arn", "web_identity_token", "web_identity_token_file")


class _Given(credentials.CredentialProvider):  # type: ignore[misc]
    def __init__(self, login: Any) -> None:
        self._login = login

    def load(self) -> Any:
        return self._login


class _Models(Loader):  # type: ignore[misc]
    def list_available_services(self, type_name: str) -> list[str]:
        """Those that a backend or a login can need. botocore would search the folders of all 400, twice."""
        return ["dynamodb", "s3", "signin", "sso", "sso-oidc", "sts"]


class _ModelFiles(JSONFileLoader):  # type: ignore[misc]
    def load_file(self, file_path: str) -> Any:
        """botocore's own way of parsing them takes several times as long."""
        for suffix, open_file in ((".json", open), (".json.gz", gzip.open)):
            with suppress(FileNotFoundError, NotADirectoryError), open_file(file_path + suffix, "rb") as file:
                return msgspec.json.decode(file.read())
        return None


_MODELS = _Models(file_loader=_ModelFiles())  # one for all sessions, so that each file is parsed once


class Clients:
    """botocore would read the process's variables, so those that matter are taken from the run's own."""

    def __init__(self, settings: Settings, surroundings: Surroundings) -> None:
        self._settings = settings
        self._surroundings = surroundings
        self.region = self._setting("region", "AWS_REGION", "AWS_DEFAULT_REGION")
        if not self.region:
            raise invalid('The s3 backend needs "region", or the variable AWS_REGION.')
        if settings.get("retry_mode", "standard") not in ("standard", "adaptive"):
            raise invalid('"retry_mode" must be "standard" or "adaptive".')
        self._session = botocore.session.Session()
        self._session.register_component("data_loader", _MODELS)
        for name, value in {
            "profile": self._setting("profile", "AWS_PROFILE"),
            "credentials_file": self._file("AWS_SHARED_CREDENTIALS_FILE", "credentials"),
            "config_file": self._file("AWS_CONFIG_FILE", "config"),
            **{
                name: self._setting(name, f"AWS_{name.upper()}")
                for name in ("ec2_metadata_service_endpoint", "ec2_metadata_service_endpoint_mode")
            },
        }.items():
            if value:
                self._session.set_config_variable(name, value)
        self._log_in()
        self._check_account()

    def _setting(self, name: str, *variables: str) -> Any:
        return self._settings.get(name) or next(filter(None, map(self._surroundings.environment.get, variables)), None)

    def _path(self, text: str) -> str:
        return str(local_path(text, self._surroundings.directory, self._surroundings.environment))

    def _file(self, variable: str, kind: str) -> str:
        files = one_of(self._settings, f"shared_{kind}_files", f"shared_{kind}_file") or []
        if isinstance(files, list) and len(files) > 1:
            raise invalid(f'berm reads one file in "shared_{kind}_files". Name the one that has the profile.')
        return self._path("".join(files) or self._setting("", variable) or f"~/.aws/{kind}")

    def endpoint(self, service: str) -> str | None:
        old, new = "endpoint" if service == "s3" else f"{service}_endpoint", f"endpoints.{service}"
        nested = {f"endpoints.{name}": url for name, url in self._settings.get("endpoints", {}).items() if url}
        variables = f"AWS_ENDPOINT_URL_{service.upper()}", f"AWS_{service.upper()}_ENDPOINT", "AWS_ENDPOINT_URL"
        url: str | None = one_of(self._settings | nested, new, old) or self._setting("", *variables)
        return url if not url or "://" in url else f"https://{url}"

    def client(self, service: str, **options: Any) -> Any:
        get, endpoint = self._settings.get, self.endpoint(service)
        region = get("sts_region", self.region) if service == "sts" else self.region
        proxies = {name.upper(): str(get(name)) for name in ("http_proxy", "https_proxy", "no_proxy") if get(name)}
        target = endpoint or f"https://{service}.{region}.amazonaws.com"
        proxy = self._surroundings.proxy(target, {**self._surroundings.environment, **proxies})
        by_path = one_of(self._settings, "use_path_style", "force_path_style")
        config = Config(
            user_agent_extra=f"berm/{__version__}",
            connect_timeout=15,
            read_timeout=300,
            retries={"mode": get("retry_mode", "standard"), "total_max_attempts": max(get("max_retries", 5), 1)},
            proxies={"http": proxy, "https": proxy} if proxy else {},
            s3={"addressing_style": "path" if by_path else "virtual" if endpoint else "auto"},
            use_dualstack_endpoint=get("use_dualstack_endpoint"),
            use_fips_endpoint=get("use_fips_endpoint"),
            # The trailing checksums that botocore adds by default are more than many S3 servers understand.
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required" if get("skip_s3_checksum") else "when_supported",
        )
        bundle = self._setting("custom_ca_bundle", "AWS_CA_BUNDLE")
        if get("insecure"):
            urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
        verify = False if get("insecure") else self._path(bundle) if bundle else _system_authorities()
        config = config.merge(options.pop("config")) if "config" in options else config
        return self._session.create_client(
            service, region, endpoint_url=endpoint, verify=verify, config=config, **options
        )

    def _log_in(self) -> None:
        settings, variable = self._settings, self._surroundings.environment.get
        keys = [settings.get(name) for name in ("access_key", "secret_key", "token")]
        if bool(keys[0]) != bool(keys[1]):
            raise invalid('"access_key" and "secret_key" need each other.')
        if not keys[0] and "profile" not in settings:
            keys = [
                variable("AWS_ACCESS_KEY_ID"),
                variable("AWS_SECRET_ACCESS_KEY"),
                keys[2] or variable("AWS_SESSION_TOKEN"),
            ]
        if "assume_role_with_web_identity" in settings:
            self._use(self._web_identity(settings["assume_role_with_web_identity"]))
        elif keys[0] and keys[1]:
            self._use(credentials.Credentials(*keys))
        else:
            chain = self._session.get_component("credential_provider")
            chain.remove("env")
            if settings.get("skip_metadata_api_check", variable("AWS_EC2_METADATA_DISABLED", "").lower() == "true"):
                chain.remove("iam-role")
        flat = {new: settings[old] for old, new in _FLAT_ROLE.items() if old in settings}
        if flat and "assume_role" in settings:
            raise invalid('Settings such as "role_arn" belong inside "assume_role", once that is set.')
        if role := settings.get("assume_role", flat):
            source = self._session.get_component("credential_provider").load_credentials()
            if source is None:
                raise invalid("There are no AWS credentials to assume the role with.")
            fetcher = credentials.AssumeRoleCredentialFetcher(self.client, source, *_role_arguments(role))
            self._use(credentials.DeferredRefreshableCredentials(fetcher.fetch_credentials, "assume-role"))

    def _use(self, login: Any) -> None:
        self._session.register_component("credential_provider", credentials.CredentialResolver([_Given(login)]))

    def _web_identity(self, given: Settings) -> Any:
        variable = self._surroundings.environment.get
        role = {name: variable(f"AWS_{name.upper()}") for name in _WEB_IDENTITY}
        role |= {"session_name": variable("AWS_ROLE_SESSION_NAME")} | given
        token, file = role["web_identity_token"], role["web_identity_token_file"]
        if not (token or file):
            raise invalid('"assume_role_with_web_identity" needs "web_identity_token" or "web_identity_token_file".')
        fetcher = credentials.AssumeRoleWithWebIdentityCredentialFetcher(
            self.client, lambda: token or Path(self._path(str(file))).read_text().strip(), *_role_arguments(role)
        )
        return credentials.DeferredRefreshableCredentials(fetcher.fetch_credentials, "web-identity")

    def _check_account(self) -> None:
        if listed := one_of(self._settings, "allowed_account_ids", "forbidden_account_ids"):
            account = self.client("sts").get_caller_identity()["Account"]
            if (account in listed) != ("allowed_account_ids" in self._settings):
                raise invalid(f"The credentials are for the AWS account {account}, which the backend block rules out.")


def _system_authorities() -> str | None:
    """The peers trust what the system does, and botocore only a list of its own."""
    import ssl

    return ssl.get_default_verify_paths().cafile


def _role_arguments(role: Settings) -> tuple[str, dict[str, Any]]:
    if not role.get("role_arn"):
        raise invalid('A role needs "role_arn".')
    arguments = {
        "RoleSessionName": role.get("session_name"),
        "ExternalId": role.get("external_id"),
        "DurationSeconds": seconds("duration", role["duration"])
        if "duration" in role
        else role.get("duration_seconds"),
        "Policy": role.get("policy", "").strip(),
        "PolicyArns": [{"arn": arn} for arn in role.get("policy_arns", ())],
        "Tags": [{"Key": key, "Value": value} for key, value in role.get("tags", {}).items()],
        "TransitiveTagKeys": role.get("transitive_tag_keys"),
    }
    return role["role_arn"], {name: value for name, value in arguments.items() if value}
