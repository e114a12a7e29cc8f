-- Each change to a file in the workspace, as found after a tool call or at the end.
CREATE TABLE changes AS
WITH fields AS (
    SELECT session, seq, time, process, data -> 'before' AS before, data -> 'after' AS after,
        data ->> 'path' AS path,
        wall_time(started_ns, try_cast(data ->> 'touched' AS BIGINT)) AS touched
    FROM lines
    JOIN loaded_sessions USING (session)
    WHERE kind = 'version'
),
by_path AS (
    SELECT session, process, time AS touched, min(tool_call) AS named_call
    FROM tool_effects
    GROUP BY ALL
),
-- An agent may write a file that its call does not name.
by_time AS (
    SELECT fields.session, fields.seq, min(calls.id) AS open_call
    FROM fields
    JOIN attributions USING (session, process)
    JOIN tool_calls AS calls
        ON calls.session = fields.session AND touched BETWEEN calls.started AND calls.ended
    WHERE role = 'agent'
    GROUP BY ALL
    HAVING count(*) = 1
)
SELECT
    session,
    seq,
    time,
    process,
    path,
    change_between(before, after) AS change,
    coalesce(named_call, attributions.tool_call, open_call) AS tool_call,
    touched IS NOT NULL AS witnessed,
    coalesce(after ->> 'missed', before ->> 'missed') AS missed,
    before,
    after
FROM fields
LEFT JOIN by_path USING (session, process, touched)
LEFT JOIN attributions USING (session, process)
LEFT JOIN by_time USING (session, seq)
ORDER BY session, seq;
