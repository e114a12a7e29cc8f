-- The id of a tool call, given that id or else the call's number.
SELECT id
FROM tool_calls
WHERE id = $call OR number::VARCHAR = $call
-- The agent chooses the ids, and could make one that is another call's number.
ORDER BY number::VARCHAR <> $call;
