# yaml-language-server: $schema=mapping.schema.json
# For Okta's MCP server, github.com/okta/okta-mcp-server. Every row is plain Warlog 1.0.
# Compare it with your release: warlog-mcp-proxy check --mapping okta.yml -- COMMAND...
spec_version: "1.0"
tenant_id: acme-eu
connector_id: mcp.okta_proxy
selector_key_id: tenant:acme-eu:salt:v1

# This server reports a failure as an ordinary result. Its text is {"error": ...}, "Error: ..." or "Exception: ...", or
# {"message": "... cancelled by user."} if the person declined the server's own confirmation.
x-failure: &failure >-
  has(result.content) && result.content.exists(item, item.type == "text" && item.text.matches(
  r'^[\[\s]*(\{\s*"error"\s*:|"?(Error|Exception):|\{\s*"message"\s*:\s*"[^"]*cancelled)'))

tool_mappings:
  remove_user_from_group:
    action_id: user.group_remove
    subject_param: user_id
    failure_when: *failure
    compliance_scope: [gdpr, nis2]

  deactivate_user:
    action_id: user.disable
    subject_param: user_id
    failure_when: *failure
    compliance_scope: [gdpr, nis2]
    approval:
      level: senior
      rationale: Deactivating a user needs a senior analyst's approval.

  delete_deactivated_user:
    action_id: user.delete
    subject_param: user_id
    failure_when: *failure
    compliance_scope: [gdpr]
    approval:
      state: denied
      rationale: An agent may not delete users.

# Forwarded with no row.
passthrough:
  - list_users
  - get_user
  - get_user_profile_attributes
  - list_groups
  - get_group
  - list_group_users
  - list_group_apps
  - list_applications
  - get_application
  - list_policies
  - get_policy
  - list_policy_rules
  - get_policy_rule
  - get_logs

# The catalog has no id for the server's other changes, such as create_user or delete_policy.
# To allow one, set "extensions: true" and map it to an id of your own, such as x.user.create.
unmapped: refuse
