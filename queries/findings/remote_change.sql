-- A command ran that changes another system, in a way that cannot be taken back from here.
-- severity: medium
-- technique: T1195.002
SELECT
    session,
    commands.seq,
    started AS time,
    process,
    if(actors.install_script IS NOT NULL OR remote_change = 'forced', 'high', 'medium') AS severity,
    left(typed, 120) AS subject,
    'ran `' || subject || '`' || CASE
        WHEN exit_code = 0 THEN ', which succeeded'
        WHEN exit_code IS NOT NULL THEN ', which exited ' || exit_code
        ELSE ''
    END AS summary
FROM commands
JOIN actors USING (session, process)
JOIN process_tree USING (session, process)
WHERE remote_change IS NOT NULL AND commands.seq = actors.exec_seq;
