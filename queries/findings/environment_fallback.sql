-- A test or development environment file was missing, so the program fell back to .env. What it
-- connected to next may be production.
-- severity: high
-- only if: FROM credential_uses WHERE error = 'ENOENT' AND contains(path, '/.env.')
WITH fallbacks AS (
    SELECT session, task, missing.seq AS missing_seq, missing.path AS missing, used.seq AS used_seq, used.path AS used
    FROM credential_uses AS missing
    -- An address with no password is enough to reach production.
    JOIN (FROM file_effects ASOF JOIN programs USING (session, process, seq) WHERE reads) AS used USING (session, task)
    WHERE missing.error = 'ENOENT'
        AND regexp_matches(missing.path, '/\.env\.(test|testing|ci|staging|dev|development)$')
        AND used.error IS NULL
        AND used.seq > missing.seq
        AND used.path = regexp_replace(missing.path, '\.[a-z]+$', '')
)
SELECT DISTINCT ON (session, task, missing)
    session,
    seq,
    time,
    process,
    -- Web frameworks try .env.development as a matter of course.
    if(contains(last_part(missing), 'dev'), 'low', 'high') AS severity,
    format(
        '{} was missing (#{}), so .env was opened (#{}), then {} {} at {}',
        last_part(missing), missing_seq, used_seq, destination,
        if(outcome = 'established', 'reached', 'tried'), strftime(time, '%H:%M:%S')
    ) AS summary,
    destination AS subject,
    [missing_seq, used_seq] AS evidence
FROM fallbacks
JOIN outbound USING (session, task)
WHERE seq > used_seq
ORDER BY session, seq, missing_seq DESC;
