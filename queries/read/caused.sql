-- The processes and single lines that belong to one tool call. No row if there is no such call.
SELECT
    (SELECT coalesce(list(process), []) FROM processes WHERE tool_call = wanted.id) AS processes,
    (SELECT coalesce(list(seq), []) FROM tool_call_events WHERE tool_call = wanted.id) AS seqs
FROM named_call($id) AS wanted;
