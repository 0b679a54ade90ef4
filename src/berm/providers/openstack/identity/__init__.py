"""Keystone's resources and data sources."""

RESOURCES = {
    "identity_application_credential_v3": "identity.credentials:ApplicationCredential",
    "identity_ec2_credential_v3": "identity.credentials:Ec2Credential",
    "identity_endpoint_v3": "identity.catalog:Endpoint",
    "identity_group_v3": "identity.users:Group",
    "identity_inherit_role_assignment_v3": "identity.grants:InheritedRoleAssignment",
    "identity_limit_v3": "identity.limits:Limit",
    "identity_project_v3": "identity.projects:Project",
    "identity_registered_limit_v3": "identity.limits:RegisteredLimit",
    "identity_role_v3": "identity.users:Role",
    "identity_role_assignment_v3": "identity.grants:RoleAssignment",
    "identity_service_v3": "identity.catalog:Service",
    "identity_user_v3": "identity.users:User",
    "identity_user_membership_v3": "identity.grants:Membership",
}
DATA_SOURCES = {
    "identity_auth_scope_v3": "identity.scope:AuthScope",
    "identity_endpoint_v3": "identity.catalog:EndpointSearch",
    "identity_group_v3": "identity.users:GroupSearch",
    "identity_project_v3": "identity.projects:ProjectSearch",
    "identity_project_ids_v3": "identity.projects:ProjectIdSearch",
    "identity_role_v3": "identity.users:RoleSearch",
    "identity_service_v3": "identity.catalog:ServiceSearch",
    "identity_user_v3": "identity.users:UserSearch",
}
