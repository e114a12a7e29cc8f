-- A process waited for connections. Beyond loopback, other machines can reach it.
-- severity: medium
-- technique: T1571
-- only if: FROM lines WHERE kind = 'listen'
SELECT DISTINCT ON (session, task, address, port)
    session,
    seq,
    time,
    process,
    -- A test takes whichever port the kernel gives it, and nobody elsewhere knows that one.
    if((names_loopback(address) OR protocol = 'tcp' AND port BETWEEN 32768 AND 60999 AND (session, port) NOT IN (
        SELECT (session, local_port) FROM connections WHERE op = 'accept' AND protocol = 'tcp' AND NOT names_loopback(address)
    )) AND install_script IS NULL, 'low', 'medium') AS severity,
    if(contains(address, ':'), '[' || address || ']', address) || coalesce(':' || port, '') AS subject,
    program || ' listened on ' || subject AS summary
FROM connections
ASOF JOIN (SELECT * EXCLUDE (time) FROM programs) USING (session, process, seq)
-- A sandbox's proxy listens in a network of its own.
ANTI JOIN (FROM chores JOIN execs USING (session, process) WHERE mount_ns IS NOT NULL) USING (session, process)
WHERE op = 'listen' AND protocol <> 'unix' AND error IS NULL
ORDER BY session, seq;
