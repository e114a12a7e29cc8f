-- The session wrote a program and then ran it. The work of compilers and package managers does not
-- count.
-- severity: medium
-- technique: T1059
-- only if: FROM written_programs
SELECT DISTINCT ON (session, path)
    session,
    seq,
    time,
    process,
    -- Writing code and running it is what an agent is for.
    if(NOT writer_untrusted, 'low', 'medium') AS severity,
    with_tilde(path, home) AS subject,
    subject || ' written by ' || writer_program || ' (#' || write_seq || '), then executed' AS summary,
    [write_seq] AS evidence
FROM written_programs
JOIN sessions USING (session)
WHERE NOT by_installer AND NOT (writer_role = 'agent' AND area = 'agent state')
ORDER BY session, seq;
