"""Each backend's settings. All of OpenTofu's are here, with its types, since the hash of a block covers them all."""

from collections.abc import Mapping
from typing import Any

from berm import durations
from berm.diagnostics import BermError, Range, did_you_mean, failure
from berm.values import (
    BOOL,
    NUMBER,
    STRING,
    ConversionError,
    Keyed,
    ObjectType,
    Type,
    Value,
    convert,
    map_of,
    object_of,
    set_of,
    to_plain,
)

Settings = dict[str, Any]  # plain data, without nulls

_STRINGS, _STRING_MAP = set_of(STRING), map_of(STRING)


def _typed(groups: Mapping[Type, str], **others: Type) -> ObjectType:
    types = {name: type for type, names in groups.items() for name in names.split()} | others
    return object_of(types, frozenset(types))


_ROLE = "role_arn duration policy session_name"
SCHEMAS = {
    "local": _typed({STRING: "path workspace_dir"}),
    "pg": _typed(
        {
            STRING: "conn_str schema_name table_name index_name",
            BOOL: "skip_schema_creation skip_table_creation skip_index_creation",
        }
    ),
    "http": _typed(
        {
            STRING: """address update_method lock_address lock_method unlock_address unlock_method username password
                client_ca_certificate_pem client_certificate_pem client_private_key_pem""",
            NUMBER: "retry_max retry_wait_min retry_wait_max",
        },
        skip_cert_verification=BOOL,
        headers=_STRING_MAP,
    ),
    "s3": _typed(
        {
            STRING: """bucket key region workspace_key_prefix dynamodb_table acl kms_key_id sse_customer_key endpoint
                dynamodb_endpoint iam_endpoint sts_endpoint sts_region access_key secret_key token profile
                shared_credentials_file role_arn session_name external_id assume_role_policy retry_mode
                custom_ca_bundle ec2_metadata_service_endpoint ec2_metadata_service_endpoint_mode http_proxy
                https_proxy no_proxy""",
            BOOL: """encrypt use_lockfile force_path_style use_path_style insecure use_dualstack_endpoint
                use_fips_endpoint skip_credentials_validation skip_metadata_api_check skip_region_validation
                skip_requesting_account_id skip_s3_checksum""",
            NUMBER: "assume_role_duration_seconds max_retries",
            _STRINGS: """shared_credentials_files shared_config_files assume_role_policy_arns
                assume_role_transitive_tag_keys allowed_account_ids forbidden_account_ids""",
            _STRING_MAP: "state_tags lock_tags assume_role_tags",
        },
        endpoints=_typed({STRING: "s3 iam sts dynamodb"}),
        assume_role=_typed(
            {STRING: f"{_ROLE} external_id", _STRINGS: "policy_arns transitive_tag_keys"}, tags=_STRING_MAP
        ),
        assume_role_with_web_identity=_typed(
            {STRING: f"{_ROLE} web_identity_token web_identity_token_file"}, policy_arns=_STRINGS
        ),
    ),
    "swift": _typed(
        {
            STRING: """container path archive_container archive_path expire_after state_name auth_url cloud
                region_name user_name user_id password token application_credential_id application_credential_name
                application_credential_secret tenant_id tenant_name user_domain_name user_domain_id
                project_domain_name project_domain_id domain_id domain_name default_domain endpoint_type cacert_file
                cert key""",
            BOOL: "lock insecure swauth allow_reauth disable_no_cache_header",
        },
        max_retries=NUMBER,
    ),
}


def schema_of(backend: str, range: Range | None = None) -> ObjectType:
    """Raises for any other backend: quietly using a local file would make everything twice."""
    if backend not in SCHEMAS:
        raise failure(
            "Unsupported backend",
            f'berm cannot use the "{backend}" backend. It has {", ".join(SCHEMAS)}. To move a state, write one of '
            'those in its place, and run "tofu init -migrate-state" or the same with terraform. For swift, move it to '
            'local first, and from there with "berm init -migrate-state".',
            range,
        )
    return SCHEMAS[backend]


def invalid(detail: str, range: Range | None = None) -> BermError:
    return failure("Invalid backend configuration", detail, range)


def checked(name: str, value: Value, schema: ObjectType, range: Range | None = None) -> Any:
    """One setting as plain data. None if it is null."""
    if name not in schema.attributes:
        raise invalid(f'This backend has no setting "{name}".{did_you_mean(name, schema.attributes)}', range)
    wanted = schema.attributes[name]
    if isinstance(wanted, ObjectType) and isinstance(value, Keyed):
        return without_nulls({key: checked(key, member, wanted, range) for key, member in value.items()})
    try:
        plain = to_plain(convert(value, wanted))
    except ConversionError as problem:
        raise invalid(f'Inappropriate value for "{name}": {problem}.', range) from None
    if wanted is NUMBER and plain is not None and not (isinstance(plain, int) and plain >= 0):
        raise invalid(f'"{name}" must be a whole number, and not negative.', range)
    if isinstance(plain, list) and None in plain:
        raise invalid(f'"{name}" cannot hold a null.', range)
    return without_nulls(plain) if isinstance(plain, dict) else plain


def without_nulls(settings: Settings) -> Settings:
    return {
        name: without_nulls(value) if isinstance(value, dict) else value
        for name, value in settings.items()
        if value is not None
    }


def from_environment(backend: str, environment: Mapping[str, str], prefix: str, *, skipping: str = "") -> Settings:
    """Settings from the variables that are named after them."""
    schema, settings = SCHEMAS[backend], {}
    for name, type in schema.attributes.items():
        if name not in skipping.split() and (text := environment.get(prefix + name.upper())):
            spelt = {"t": "true", "f": "false"}.get(text.lower(), text.lower()) if type is BOOL else text
            settings[name] = checked(name, spelt, schema)
    return settings


def one_of(settings: Settings, *names: str) -> Any:
    """The value of a setting that has several names, or None."""
    given = [name for name in names if name in settings]
    if len(given) > 1:
        raise invalid(f'"{given[0]}" and "{given[1]}" cannot both be set.')
    return settings[given[0]] if given else None


def seconds(name: str, duration: str) -> int:
    if (whole := int(durations.seconds(duration) or 0)) > 0:
        return whole
    raise invalid(f'"{name}" must be a duration of a second or more, such as "1h30m".')
