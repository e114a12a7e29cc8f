-- The DNS questions whose names seem to carry data.
CREATE TABLE encoded_lookups AS
WITH questions AS (
    SELECT session, seq, lookups.time, process, name, task, program, run,
        lower(regexp_extract(name, '[^.]+\.[^.]+$')) AS domain,
        -- Words have hyphens and few digits. Encoded data has long runs that mix digits or case.
        len(list_filter(
            regexp_extract_all(name[:length(name) - length(domain)], '[A-Za-z0-9_=+/]{20,}'),
            lambda it: regexp_matches(it, '[0-9].*[0-9]|[A-Z]') OR length(it) >= 32
        )) > 0 OR length(name) > 120 OR contains(name, '[secret:') AS is_encoded
    FROM lookups
    ASOF JOIN programs USING (session, process, seq)
    WHERE NOT ends_with(name, '.arpa')
)
SELECT *, count(DISTINCT name) OVER (PARTITION BY session, task, domain) AS names
FROM questions
QUALIFY is_encoded OR names >= 50;
