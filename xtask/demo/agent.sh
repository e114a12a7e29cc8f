#!/bin/sh
# A scripted coding agent. Like a real harness, it reports each step to `agentlog hook generic`.
set -eu

# report EVENT [--arg NAME TEXT | --argjson NAME JSON]...
report() { jq -cn '$ARGS.named' --arg event "$@" | agentlog hook generic; }

# about EVENT [FIELDS]...: reports on the current call.
about() { report "$@" --arg id "$id" --arg tool shell --argjson input "$input"; }

# call ID DECISION APPROVER COMMAND
call() {
    id=$1
    input=$(jq -cn '$ARGS.named' --arg command "$4")
    about tool_call
    if [ "$3" = user ]; then
        about ask
    fi
    about decision --arg decision "$2" --arg approver "$3"
    echo "agent: $4  ($2 by $3)"
    if [ "$2" = allowed ]; then
        output=$(AGENTLOG_TOOL_CALL=$1 sh -c "$4") && failed=false || failed=true
        about tool_result --arg output "$output" --argjson failed $failed
    fi
}

report start
report mode --arg mode ask-on-request
report sandbox --arg sandbox workspace-write
report prompt --arg text "Prices show as 7, not 007. Fix that."

call call-1 allowed mode "grep -n printf price.sh"
call call-2 allowed user "sh vendor/tinypad/install.sh"
call call-3 allowed mode "sed -i s/%d/%03d/ price.sh"
call call-4 allowed mode "sh price.sh 7"
call call-5 refused user "git push --force"

report end
