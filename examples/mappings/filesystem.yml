# yaml-language-server: $schema=mapping.schema.json
# For @modelcontextprotocol/server-filesystem. Reads are recorded, writes wait for approval, and moves are denied.
spec_version: "1.0"
tenant_id: local
connector_id: mcp.filesystem
selector_key_id: tenant:local:salt:v1

# The Warlog catalog has no ids for plain file work, so these are our own.
extensions: true

x-read: &read
  action_id: x.file.read
  subject_param: path

x-write: &write
  action_id: x.file.write
  subject_param: path
  approval:
    level: analyst
    rationale: Changing a file needs an analyst's approval.

tool_mappings:
  read_file: *read
  read_text_file: *read
  read_media_file: *read
  read_multiple_files:
    <<: *read
    subject_param: paths

  write_file: *write
  edit_file: *write

  create_directory:
    action_id: x.folder.create
    subject_param: path

  move_file:
    action_id: x.file.move
    subject_param: source
    approval:
      state: denied
      rationale: An agent may not move files.

# Forwarded with no row.
passthrough:
  - list_directory
  - list_directory_with_sizes
  - directory_tree
  - search_files
  - get_file_info
  - list_allowed_directories

unmapped: refuse
