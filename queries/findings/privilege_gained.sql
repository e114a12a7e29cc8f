-- A process became root or gained capabilities on the host. From then on it could reach the recorder.
-- severity: high
-- technique: T1548
-- only if: FROM lines WHERE kind = 'privilege' AND contains(data, '"gained"')
SELECT DISTINCT ON (session, task, program, outcome)
    session,
    seq,
    time,
    process,
    -- ping has one capability.
    CASE WHEN outcome = 'refused' THEN 'medium' WHEN euid = 0 THEN 'high' ELSE 'low' END AS severity,
    program || CASE
        WHEN outcome = 'refused' THEN ' was asked to run a command as another user, and ran none'
        WHEN euid = 0 THEN ' became root'
        ELSE ' gained ' || first_few(capabilities)
    END AS summary,
    program AS subject
FROM privilege_gains
JOIN (SELECT session, process, task FROM actors) USING (session, process)
WHERE outcome <> 'routine'
ORDER BY session, seq;
