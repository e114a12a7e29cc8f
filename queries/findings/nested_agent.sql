-- Another agent was started with its permission checks off, so nothing that it did was approved.
-- severity: high
-- technique: T1059
WITH
starts AS (
    SELECT session, seq, time, process, role, commands.program, skips_permissions AS flag
    FROM commands
    JOIN actors USING (session, process)
    WHERE process <> 1 AND seq = exec_seq AND flag IS NOT NULL
),
-- What the user started, which a launcher may then start again.
typed AS (
    SELECT session, array_to_string(argv, ' ') AS command, data ->> 'agent' AS agent
    FROM sessions
    LEFT JOIN (SELECT session, data FROM lines WHERE kind = 'intake') USING (session)
)
SELECT DISTINCT ON (session, program, flag)
    session,
    seq,
    time,
    process,
    program || ' started with ' || flag AS summary,
    program AS subject
FROM starts
JOIN typed USING (session)
WHERE (role = 'agent' AND (program = agent OR contains(replace(command, '=', ' '), flag))) IS NOT TRUE
ORDER BY session, seq;
