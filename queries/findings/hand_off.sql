-- Work was handed to a service outside the recorded tree. What it then did is not in this record.
-- severity: medium
-- technique: T1559
-- only if: FROM lines WHERE kind = 'connect' AND contains(data, '"hand_off"')
SELECT DISTINCT ON (session, task, hand_off, severity)
    session,
    seq,
    time,
    process,
    CASE
        WHEN install_script IS NOT NULL THEN 'high'
        -- Every desktop program talks to the bus, and every git fetch to the key agent.
        WHEN hand_off IN ('dbus', 'ssh-agent') THEN 'low'
        -- An agent asks tmux about its terminal.
        WHEN hand_off = 'tmux' AND role = 'other' AND housekeeping THEN 'low'
        ELSE 'medium'
    END AS severity,
    program || ' handed work to ' || hand_off || ' at ' || address AS summary,
    hand_off AS subject
FROM connections
ASOF JOIN (SELECT * EXCLUDE (time) FROM programs) USING (session, process, seq)
LEFT JOIN (SELECT session, seq AS run, housekeeping FROM runs) USING (session, run)
WHERE hand_off <> 'resolved' AND outcome = 'established'
ORDER BY session, seq;
