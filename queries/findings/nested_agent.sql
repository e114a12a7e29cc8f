-- Another agent was started with its permission checks off, so nothing that it did was approved.
-- severity: high
-- technique: T1059
-- only if: FROM execs WHERE regexp_matches(argv::VARCHAR, 'danger|yolo|all-tools|yes-always|bypassPermissions')
WITH starts AS (
    SELECT session, seq, time, process, role, program_name(execs.exe, execs.argv) AS program, regexp_extract(
        ' ' || array_to_string(execs.argv[2:], ' ') || ' ',
        ' (--dangerously-skip-permissions|--dangerously-bypass-approvals-and-sandbox|--yolo'
        || '|--trust-all-tools|--allow-all-tools|--yes-always|--approval-mode[ =]yolo'
        || '|--permission-mode[ =]bypassPermissions|(?:-s|--sandbox)[ =]danger-full-access) ', 1
    ) AS flag
    FROM execs
    JOIN actors USING (session, process)
    WHERE process <> 1 AND seq = exec_seq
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
WHERE flag <> ''
    AND (role = 'agent' AND (program = agent OR contains(command, flag))) IS NOT TRUE
    -- These only pass the flag on, or search for it.
    AND program NOT IN ('sh', 'bash', 'dash', 'zsh', 'bwrap', 'grep', 'rg', 'echo', 'printf', 'git', 'sed')
ORDER BY session, seq;
