# An agent that gives its commands no id, as most do, and reads and edits files itself. It comes back to the same
# few commands and files all day. Usage: unmarked.sh CALLS
report() { printf '{"event": "%s", "id": "%s"%s}' "$1" "$id" "${2:+, $2}" | agentlog-hook generic; }
call() { report tool_call "\"tool\": \"$1\", \"input\": {\"$2\": \"$3\"}"; }

for id in $(seq "$1"); do
    file=$PWD/source-$((id / 5 % 3))
    case $((id % 5)) in
    1) call write file_path "$file" && echo "line $id" >>"$file" ;;
    2) call read file_path "$file" && read -r _ <"$file" ;;
    3) call shell command 'cat source-* | wc -l' && sh -c 'cat source-* | wc -l' ;;
    4) call shell command "echo $id" && sh -c "echo $id" ;;
    0) call fetch url http://localhost/ && workload talk source-0 ;;
    esac
    report decision '"decision": "allowed", "approver": "user"'
    report tool_result "\"output\": \"result $id\""
    # Its own errands, which no call explains.
    uname
    [ $((id % 10)) != 0 ] || { report turn_end && report prompt "\"text\": \"Go on with $id.\""; }
done
