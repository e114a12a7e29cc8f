-- A program ran that was never on a disk, or had been deleted, so no file is left to examine.
-- severity: high
-- technique: T1620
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
ORDER BY session, seq;
