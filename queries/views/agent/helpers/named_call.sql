-- The id of a tool call, given that id or the call's number. The number comes first: the agent
-- chooses the ids, and could make one that is another call's number.
CREATE MACRO named_call(text) AS TABLE
SELECT id FROM tool_calls WHERE text IN (id, number::VARCHAR) ORDER BY number::VARCHAR = text DESC LIMIT 1;
