#!/bin/sh
# A scripted coding agent. Like a real harness, it reports each step to `agentlog hook generic`.
set -eu

report() { printf '%s' "$1" | agentlog hook generic; }

# call ID DECISION APPROVER COMMAND
call() {
    about='"id": "'$1'", "tool": "shell", "input": {"command": "'$4'"}'
    report '{"event": "tool_call", '"$about"'}'
    if [ "$3" = user ]; then
        report '{"event": "ask", '"$about"'}'
    fi
    report '{"event": "decision", '"$about"', "decision": "'"$2"'", "approver": "'"$3"'"}'
    echo "agent: $4  ($2 by $3)"
    if [ "$2" = allowed ]; then
        output=$(AGENTLOG_TOOL_CALL=$1 sh -c "$4") && failed=false || failed=true
        report '{"event": "tool_result", '"$about"', "output": "'"$output"'", "failed": '$failed'}'
    fi
}

report '{"event": "start"}'
report '{"event": "mode", "mode": "ask-on-request"}'
report '{"event": "sandbox", "sandbox": "workspace-write"}'
report '{"event": "prompt", "text": "Prices show as 7, not 007. Fix that."}'

call call-1 allowed mode "grep -n printf price.sh"
call call-2 allowed user "sh vendor/tinypad/install.sh"
call call-3 allowed mode "sed -i s/%d/%03d/ price.sh"
call call-4 allowed mode "sh price.sh 7"
call call-5 refused user "git push --force"

report '{"event": "end"}'
