-- The processes and single lines that belong to tool call $id. No row if there is no such call.
SELECT
    (SELECT coalesce(list(process), []) FROM processes WHERE tool_call = $id) AS processes,
    (SELECT coalesce(list(seq), []) FROM tool_call_events WHERE tool_call = $id) AS seqs
FROM tool_calls
WHERE id = $id;
