# A working day's agent. Usage: day.sh CALLS SCRIPT, where each tool call runs SCRIPT with its number as $0.
report() { printf '{"event": "%s", "id": "%s", "tool": "shell", "input": {"command": "step %s"}}' "$1" "$2" "$2" | agentlog-hook generic; }

for id in $(seq "$1"); do
    report tool_call "$id"
    AGENTLOG_TOOL_CALL=$id sh -c "$2" "$id"
    report tool_result "$id"
    sleep "${PAUSE:-0}"
done
