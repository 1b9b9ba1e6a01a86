# warlog-mcp-proxy check --policy security_team.yml --cases security_team.cases.yml
- { server: bank, tool: pay, arguments: { amount: 1000 }, expect: allow }
- { server: bank, tool: pay, arguments: { amount: 1000.01 }, expect: ask }
- { name: a rule that cannot be applied denies, server: bank, tool: pay, arguments: { amount: "5000" }, expect: deny }
- { server: okta, tool: list_users, expect: allow }
- { server: okta, tool: deactivate_user, arguments: { user_id: u1 }, expect: ask }
- { server: files, tool: resources/read, arguments: { uri: "file:///srv/app/.env" }, expect: deny }
- { server: claude-code, tool: WebFetch, arguments: { url: "https://example.com" }, expect: allow }
- { server: gemini, tool: web_fetch, arguments: { prompt: "Summarize http://example.com" }, expect: deny }
- { server: claude-code, tool: Edit, arguments: { file_path: /etc/warlog/policy.yml }, expect: deny }
- server: codex
  tool: apply_patch
  arguments: { command: "*** Begin Patch\n*** Add File: .env\n+A=1\n*** End Patch\n" }
  expect: deny
