-- The id of a tool call, given that id or else the call's number.
SELECT id
FROM tool_calls
WHERE id = $call OR number::VARCHAR = $call
ORDER BY id <> $call;
