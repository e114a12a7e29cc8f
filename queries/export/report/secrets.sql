-- The credentials to rotate, then those that were opened with no harm seen, and the environment's.
WITH listed AS (
    SELECT seq, time, 'alarm' AS tone, credential, kind, exposure || ': rotate it' AS exposure,
        array_to_string(exposed_to, ', ') AS seen_by
    FROM rotation
    UNION ALL
    SELECT min(seq), min(time), NULL, path, any_value(label), if(bool_and(expected), 'opened as expected', 'opened'),
        string_agg(DISTINCT coalesce(install_script, opener), ', ')
    FROM credential_uses
    WHERE error IS NULL AND NOT is_own_environment AND path NOT IN (SELECT credential FROM rotation)
    GROUP BY path
    UNION ALL
    SELECT seq, time, NULL, scope, 'environment variable', 'inherited', 'every process'
    FROM grants
    WHERE source = 'inherited' AND kind = 'secret' AND scope NOT IN (SELECT credential FROM rotation)
)
SELECT seq, time, tone, count(*) OVER () AS total,
    credential AS "Credential", kind AS "Kind", exposure AS "Exposure", seen_by AS "To"
FROM listed
ORDER BY tone NULLS LAST, seq, credential;
