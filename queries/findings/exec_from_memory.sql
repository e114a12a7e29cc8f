-- A program ran that was never on a disk, or had been deleted, so no file is left to examine.
-- severity: high
-- technique: T1620
-- only if: FROM lines WHERE kind = 'exec' AND (contains(data, '"from_memory"') OR contains(data, '"deleted"'))
SELECT DISTINCT ON (session, path)
    session,
    seq,
    time,
    process,
    -- A program that is upgraded while it runs can start its old self.
    if(from_memory, 'high', 'medium') AS severity,
    path AS subject,
    path || if(from_memory, ' executed from memory', ' executed after it was deleted') AS summary
FROM execs
WHERE error IS NULL AND (from_memory OR deleted)
    -- A container's runtime runs a sealed copy of itself, so that the container cannot overwrite it.
    AND NOT (container IS NULL AND (session, seq) IN (
        SELECT (copies.session, copies.run)
        FROM programs AS copies
        JOIN execs AS starter ON starter.session = copies.session AND starter.seq = copies.started_by
        WHERE regexp_matches(starter.real_path, '^/usr/(local/)?s?bin/(crun|runc)$')
            AND (starter.session, starter.seq) NOT IN (SELECT (session, seq) FROM written_programs)
    ))
ORDER BY session, seq;
