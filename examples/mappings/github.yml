# yaml-language-server: $schema=mapping.schema.json
# For GitHub's MCP server, github.com/github/github-mcp-server, with its repos, issues and pull_requests toolsets.
# Compare it with your release: warlog-mcp-proxy check --mapping github.yml -- COMMAND...
spec_version: "1.0"
tenant_id: local
connector_id: mcp.github
selector_key_id: tenant:local:salt:v1

# The Warlog catalog has no ids for work on a repository, so these are our own.
extensions: true

x-push: &push
  action_id: x.repo.push
  subject_param: repo
  approval:
    level: analyst
    rationale: A commit needs an analyst's approval.

tool_mappings:
  issue_write: { action_id: x.issue.write, subject_param: repo }
  sub_issue_write: { action_id: x.issue.write, subject_param: repo }
  add_issue_comment: { action_id: x.issue.comment, subject_param: repo }
  create_branch: { action_id: x.branch.create, subject_param: repo }
  create_pull_request: { action_id: x.pull_request.create, subject_param: repo }
  update_pull_request: { action_id: x.pull_request.update, subject_param: repo }

  create_or_update_file: *push
  push_files: *push
  delete_file: *push

  merge_pull_request:
    action_id: x.pull_request.merge
    subject_param: repo
    compliance_scope: [sox]
    approval:
      level: senior
      rationale: A merge needs a senior's approval.

  # This tool can approve a pull request, which would satisfy branch protection without a person.
  pull_request_review_write:
    action_id: x.pull_request.review
    subject_param: repo
    approval:
      state: denied
      rationale: An agent may not review pull requests.

# Forwarded with no row.
passthrough:
  - get_commit
  - get_file_contents
  - get_latest_release
  - get_release_by_tag
  - get_tag
  - issue_read
  - list_branches
  - list_commits
  - list_issues
  - list_pull_requests
  - list_releases
  - list_tags
  - pull_request_read
  - search_code
  - search_issues
  - search_pull_requests
  - search_repositories

# Anything else, such as create_repository or fork_repository, is refused and recorded.
unmapped: refuse
