# yaml-language-server: $schema=policy.schema.json
# For a developer's laptop: reading is free, secret files are never read, and what is hard to undo asks first.
# Add these keys to ~/.warlog/policy.yml, and put your own public key under approvers.
version: 1
approvers:
  - {
      id: me@example.com,
      level: senior,
      key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIBcwxFDgNt7xm2RTHJalR6seflO5Kx/LyOsajQUg9Zul,
    }
rules:
  - name: secret-files
    paths: ["**/.env", "**/.env.local", "**/*.pem", "~/.ssh/**", "~/.aws/**", "~/.warlog/**"]
    then: deny
    severity: high
    rationale: Secrets stay put.
  - name: publishing
    tools: ["*/shell"]
    when: args.command.matches(r'\b(git\s+push|npm\s+publish|terraform\s+(apply|destroy))\b')
    then: ask
    approval: { wait: 2m }
  - name: server-writes
    tools: ["*/write_*", "*/edit_*", "*/move_*", "*/delete_*"]
    then: ask
    approval: { wait: 45s, grant: { calls: 50, for: 1h } }
secrets: { arguments: deny, results: redact }
