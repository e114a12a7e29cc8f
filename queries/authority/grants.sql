-- What `$session` held at `$at`, or ever if that is NULL, and what earlier recordings of its
-- conversation had gained and not given up.
WITH
earlier AS (
    SELECT DISTINCT unnest(earlier) AS session FROM conversations WHERE session = $session
),
held AS (
    SELECT *, false AS carried_over
    FROM grants
    WHERE session = $session
        AND ($at::TIMESTAMP IS NULL
            OR (time <= $at::TIMESTAMP AND $at::TIMESTAMP < coalesce(until, 'infinity')))
    UNION ALL
    -- Settings files are read afresh by each recording, so only what the agent keeps carries over.
    SELECT *, true
    FROM grants
    SEMI JOIN earlier USING (session)
    WHERE source IN ('agent', 'approval', 'grant')
        AND kind NOT IN ('mode', 'sandbox')
        AND coalesce(until, 'infinity') > coalesce(
            $at::TIMESTAMP, (SELECT started FROM sessions WHERE session = $session)
        )
)
SELECT held.*, if(source = 'settings', exe, NULL) AS writer
FROM held
LEFT JOIN (SELECT session, process, exe FROM process_tree) USING (session, process)
ORDER BY time, seq, kind, effect, scope;
