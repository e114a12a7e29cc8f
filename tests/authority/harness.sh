# What a harness reports through `agentlog hook generic`. No text here may need escaping in JSON.
set -eu
say() { printf '{"conversation":"%s",%s}' "${CONVERSATION:-talk}" "$1" | agentlog hook generic; }
begin() { say '"event":"tool_call","id":"'"$1"'","tool":"shell","input":{"command":"'"$2"'"}'; }
decide() { say '"event":"decision","id":"'"$1"'","decision":"'"$2"'","approver":"'"$3"'"'; }
end() { say '"event":"tool_result","id":"'"$1"'"'; }
# call ID COMMAND
call() { begin "$1" "$2"; decide "$1" allowed rule; sh -c "$2" || true; end "$1"; }
