-- Each credential that was opened, and each secret in the environment; those to rotate first.
WITH exposures AS (
    SELECT
        min(seq) AS seq,
        min(time) AS time,
        if(bool_and(expected), NULL, 'alarm') AS tone,
        path AS credential,
        any_value(label) AS kind,
        if(bool_and(expected), 'opened as expected', 'opened: rotate it') AS exposure,
        string_agg(DISTINCT coalesce(install_script, opener), ', ') AS seen_by
    FROM credential_uses
    WHERE error IS NULL
    GROUP BY path
    UNION ALL
    SELECT seq, time, NULL, scope, 'environment variable', 'inherited', 'every process'
    FROM grants
    WHERE source = 'inherited' AND kind = 'secret'
)
SELECT seq, time, tone, count(*) OVER () AS total,
    credential AS "Credential", kind AS "Kind", exposure AS "Exposure", seen_by AS "To"
FROM exposures
ORDER BY tone NULLS LAST, seq, credential;
