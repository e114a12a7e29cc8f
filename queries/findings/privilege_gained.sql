-- A process became root or gained capabilities on the host. From then on it could reach the recorder.
-- severity: high
-- technique: T1548
-- only if: FROM lines WHERE kind = 'privilege' AND contains(data, '"gained"')
SELECT DISTINCT ON (session, task, program)
    session,
    seq,
    time,
    process,
    -- ping has one capability.
    if(euid = 0, 'high', 'low') AS severity,
    program || if(euid = 0, ' became root', ' gained ' || first_few(capabilities)) AS summary,
    program AS subject
FROM privileges
ASOF JOIN (SELECT * EXCLUDE (time) FROM programs) USING (session, process, seq)
WHERE gained AND error IS NULL
ORDER BY session, seq;
