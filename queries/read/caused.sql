-- The processes and single lines that belong to one tool call. No row if there is no such call.
-- $id is its id, or else the number by which summaries name it.
WITH wanted AS (
    SELECT id FROM tool_calls WHERE $id IN (id, number::VARCHAR) ORDER BY number::VARCHAR = $id DESC LIMIT 1
)
SELECT
    (SELECT coalesce(list(process), []) FROM processes WHERE tool_call = wanted.id) AS processes,
    (SELECT coalesce(list(seq), []) FROM tool_call_events WHERE tool_call = wanted.id) AS seqs
FROM wanted;
