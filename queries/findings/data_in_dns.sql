-- A name that was looked up seems to carry data. DNS leaves even where all else is blocked.
-- severity: high
-- technique: T1048.003
-- only if: FROM lines WHERE kind = 'dns_question'
WITH
questions AS (
    SELECT session, seq, time, process, name, task, program,
        lower(regexp_extract(name, '[^.]+\.[^.]+$')) AS domain,
        -- Words have hyphens and few digits. Encoded data has long runs that mix digits or case.
        len(list_filter(
            regexp_extract_all(regexp_replace(name, '[^.]+\.[^.]+$', ''), '[A-Za-z0-9_=+/]{20,}'),
            lambda run: regexp_matches(run, '[0-9].*[0-9]|[A-Z]') OR length(run) >= 32
        )) > 0 OR length(name) > 120 AS is_encoded
    FROM lookups
    JOIN actors USING (session, process)
    WHERE NOT ends_with(name, '.arpa')
),
domains AS (
    SELECT session, task, domain, count(DISTINCT name) AS names,
        arg_min(questions, {'plain': NOT is_encoded, 'seq': seq}) AS first
    FROM questions
    GROUP BY session, task, domain
    HAVING bool_or(is_encoded) OR names >= 50
),
earlier AS (
    SELECT session, domains.task, domain, max(seq) AS read_seq, arg_max(shown, seq) AS file
    FROM domains
    JOIN credential_uses USING (session)
    WHERE seq < first.seq AND error IS NULL AND NOT expected
    GROUP BY ALL
)
SELECT
    session,
    first.seq,
    first.time,
    first.process,
    -- Storage and CDN hosts have such names too, so it takes a secret to send.
    if(file IS NULL, 'medium', 'high') AS severity,
    first.program || ' looked up ' || first.name
        || if(names > 1, ' and ' || counted(names - 1, 'more name', 'more names') || ' there', '')
        || coalesce(' after ' || file || ' was opened (#' || read_seq || ')', '') AS summary,
    domain AS subject,
    [read_seq] AS evidence
FROM domains
LEFT JOIN earlier USING (session, task, domain);
