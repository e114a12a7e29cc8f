-- Work was handed to a service outside the recorded tree. What it then did is not in this record.
-- severity: medium
-- technique: T1559
-- only if: FROM lines WHERE kind = 'connect' AND contains(data, '"hand_off"') OR kind = 'engine_request'
SELECT DISTINCT ON (session, task, service, work, severity)
    session,
    seq,
    time,
    process,
    CASE
        WHEN install_script IS NOT NULL THEN 'high'
        -- Its whole job is to have a command run elsewhere.
        WHEN program IN ('systemd-run', 'run0', 'machinectl') THEN 'medium'
        -- Every desktop program talks to the bus, and every git fetch to the key agent.
        WHEN service IN ('dbus', 'ssh-agent') THEN 'low'
        -- An agent asks tmux about its terminal.
        WHEN service = 'tmux' AND role = 'other' AND housekeeping THEN 'low'
        -- A build gets no file of the host but those that its client, which is recorded, sends.
        WHEN work = 'build' THEN 'low'
        ELSE 'medium'
    END AS severity,
    program || ' handed work to ' || service
        || if(work IS NULL, ' at ' || address, ': ' || engine_work(work) || coalesce(' (' || nullif(request, '') || ')', ''))
        AS summary,
    service AS subject
FROM hand_offs
ASOF JOIN (SELECT * EXCLUDE (time) FROM programs) USING (session, process, seq)
LEFT JOIN (SELECT session, seq AS run, housekeeping FROM runs) USING (session, run)
ANTI JOIN (FROM connections WHERE outcome <> 'established') USING (session, seq)
WHERE service <> 'resolved'
ORDER BY session, seq;
