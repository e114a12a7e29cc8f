#!/usr/bin/env bash
# The step of action.yml that records a script, keeps the evidence and judges it.
# All is in a function, as the script that is recorded could change this file meanwhile.
main() {
    local name="ci-$RANDOM$RANDOM$RANDOM" status=0 agentlog
    local evidence=${AGENTLOG_CI_EVIDENCE:-$RUNNER_TEMP/agentlog-$name}
    local policy=$AGENTLOG_CI_POLICY fail_on=$AGENTLOG_CI_FAIL_ON
    agentlog=$(command -v agentlog) || { echo "::error::agentlog is not installed; give the input \`package\`"; return 1; }
    [[ $fail_on =~ ^(none|low|medium|high)$ ]] || { echo "::error::fail-on is none, low, medium or high"; return 1; }
    mkdir -p "$evidence" || return
    echo "evidence=$evidence" >>"$GITHUB_OUTPUT"

    "$agentlog" run --name "$name" --quiet --on-failure stop ${policy:+--policy "$policy"} -- \
        bash --noprofile --norc -eo pipefail -c "$AGENTLOG_CI_SCRIPT" || status=$?

    # Recorded text stays text: indented in Markdown, and no command to the runner in the log.
    echo "::stop-commands::$name"
    { printf '### agentlog\n\n'; "$agentlog" show "$name" | sed 's/^/    /'; } | tee -a "$GITHUB_STEP_SUMMARY"
    "$agentlog" export "$name" --format bundle -o "$evidence/session.tar" || status=$?
    "$agentlog" export "$name" --format html -o "$evidence/report.html" || status=$?
    "$agentlog" key export >"$evidence/host.pub" || status=$?
    # The job's log is kept by someone else, so the ledger's last hash in it is an anchor.
    "$agentlog" verify "$name" --format jsonl
    [[ $fail_on == none ]] || "$agentlog" findings "$name" --fail-on "$fail_on" >/dev/null || status=$?
    [[ -z $policy ]] || "$agentlog" policy check "$policy" "$name" || status=$?
    echo "::$name::"
    return "$status"
}
main; exit
