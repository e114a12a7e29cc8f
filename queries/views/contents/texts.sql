-- Each tool's whole input and output, and each instruction file that the agent loaded.
-- `stored_text(session, hash)` gives the text itself.
CREATE TABLE texts AS
WITH fields AS (
    SELECT session, seq, time, process, unnest(from_json(data, '{
        "role": "VARCHAR", "call": "VARCHAR", "path": "VARCHAR",
        "content": {"hash": "VARCHAR", "size": "BIGINT", "missed": "VARCHAR"}
    }'))
    FROM lines
    WHERE kind = 'text'
)
SELECT session, seq, time, process, role, "call" AS tool_call, path, content.hash, content.size, content.missed
FROM fields
-- What a tool call's own program reads reaches the model only as that call's output.
WHERE role <> 'instructions' OR (session, process) NOT IN (SELECT (session, process) FROM attributions WHERE role = 'tool')
ORDER BY session, seq;
