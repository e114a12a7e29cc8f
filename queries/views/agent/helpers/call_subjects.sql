-- What each tool call names, in the form that rules are matched against.
CREATE VIEW call_subjects AS
WITH named AS (
    SELECT session, id, started, 'tool' AS kind, tool AS subject FROM reported_calls
    UNION ALL
    SELECT session, id, started, 'command', unnest(simple_commands(command) ->> '$[*]')
    FROM reported_calls
    UNION ALL
    SELECT session, id, started, if(writes, 'write', 'read'), unnest(paths) FROM reported_calls
    UNION ALL
    SELECT session, id, started, 'host', host FROM reported_calls
)
SELECT session, id AS tool_call, started AS time, kind, trim(subject) AS subject
FROM named
WHERE trim(subject) <> '';
