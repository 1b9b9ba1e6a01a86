# yaml-language-server: $schema=policy.schema.json
# Add these entries to your policy.yml, and try them with: warlog-mcp-proxy notify
version: 1
notify:
  # A Slack or Teams webhook. Its URL is a secret, so it lies in a file.
  - { url_file: keys/webhook-url, on: [approval, tool_changed] }
  # The desktop, on Linux. The command gets the event as JSON on stdin, and its title and text in two variables.
  - command: [sh, -c, 'exec notify-send -- "$WARLOG_TITLE" "$WARLOG_BODY"']
    on: [approval, denied, secret]
  # On macOS:
  # - command: [osascript, -e, 'display notification (system attribute "WARLOG_BODY") with title "Approval"']
