name: CI

on:
  pull_request:
  workflow_call:
    inputs:
      script:
        description: The script in .ci to run
        type: string
        required: true

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    # Ubuntu has Chromium only as a snap. The container's Debian is also what .ci/run is written for.
    container:
      image: node:20-trixie
      options: --init
    timeout-minutes: ${{ inputs.script == 'full' && 120 || 30 }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: bash ".ci/$SCRIPT"
        env:
          SCRIPT: ${{ inputs.script || 'run' }}
