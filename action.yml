name: agentlog
description: Record a command and all that it starts, and fail the job on what it did
inputs:
  run:
    description: The script to record. bash runs it.
    required: true
  package:
    description: The path or URL of agentlog's tarball. Leave it empty if agentlog is installed.
    default: ""
  sha256:
    description: The tarball's SHA-256. A URL needs it.
    default: ""
  fail-on:
    description: The severity that fails the job (low, medium or high), or none
    default: high
  policy:
    description: A policy file that the session must keep to
    default: ""
  evidence:
    description: The folder for the bundle, the report and the public key. By default it is in the runner's temporary folder.
    default: ""
outputs:
  evidence:
    description: That folder, to give to actions/upload-artifact
    value: ${{ steps.record.outputs.evidence }}
runs:
  using: composite
  steps:
    - name: Install agentlog
      if: inputs.package != ''
      shell: bash
      env:
        PACKAGE: ${{ inputs.package }}
        SHA256: ${{ inputs.sha256 }}
      run: |
        tarball=$PACKAGE
        if [[ $PACKAGE == *://* ]]; then
          [[ $SHA256 ]] || { echo "::error::a package from a URL needs its sha256"; exit 1; }
          tarball=$RUNNER_TEMP/agentlog.tar.gz
          curl --fail --silent --show-error --location --output "$tarball" "$PACKAGE"
        fi
        [[ -z $SHA256 ]] || echo "$SHA256  $tarball" | sha256sum --check --quiet
        sudo tar -xf "$tarball" -C /usr/local --strip-components=1
    # One step, so that the evidence is kept and judged however the script ends.
    - name: Record and judge
      id: record
      shell: bash
      env:
        AGENTLOG_CI_SCRIPT: ${{ inputs.run }}
        AGENTLOG_CI_FAIL_ON: ${{ inputs.fail-on }}
        AGENTLOG_CI_POLICY: ${{ inputs.policy }}
        AGENTLOG_CI_EVIDENCE: ${{ inputs.evidence }}
      run: '"$GITHUB_ACTION_PATH/packaging/ci.sh"'
