-- A container's program began with the right to mount and to load code into the kernel, as under
-- `--privileged`. That is root on the host, so it could reach the recorder.
-- severity: high
-- technique: T1611
-- only if: FROM lines WHERE kind = 'container'
WITH entries AS (
    SELECT session, process, min(seq) AS seq, min(time) AS time, arg_min(container, seq) AS entered
    FROM execs
    WHERE container IS NOT NULL AND error IS NULL
    GROUP BY session, process
)
SELECT DISTINCT ON (session, entered)
    session,
    entries.seq,
    entries.time,
    process,
    'container ' || entered || ' ran with CAP_SYS_ADMIN on the host' AS summary,
    entered AS subject
FROM entries
-- The last change that the runtime made before it became the container's program.
ASOF JOIN privileges USING (session, process, seq)
WHERE list_contains(capabilities, 'CAP_SYS_ADMIN') AND NOT user_namespace AND container IS NULL
ORDER BY session, entries.seq;
