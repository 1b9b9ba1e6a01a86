name: Set up
description: Installs Deno and the locked dependencies

runs:
  using: composite
  steps:
    - uses: denoland/setup-deno@v2
      with:
        deno-version: 2.9.6
    - shell: bash
      run: deno install --frozen
    - name: Let checks make namespaces without root
      if: runner.os == 'Linux'
      shell: bash
      run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
