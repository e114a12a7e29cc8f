-- The credentials to rotate, each with the gravest reason.
CREATE TABLE rotation AS
WITH
-- Any program can read the environment unseen, which matters once a hostile one has run.
hostile AS (
    SELECT DISTINCT session
    FROM findings
    LEFT JOIN actors USING (session, process)
    WHERE severity = 'high' AND (untrusted OR rule IN ('downloaded_then_executed', 'remote_shell'))
),
inherited AS (
    SELECT session, seq, time, '$' || unnest(data ->> '$.secret_environment[*]') AS variable FROM lines WHERE kind = 'inherited'
),
reasons AS (
    SELECT session, seq, time, coalesce(credential, variable, what) AS credential,
        if(what = 'the environment', 'environment variable', label) AS kind,
        CASE WHEN via = 'model' THEN 'reached the model' WHEN certainty = 'seen' THEN 'sent' ELSE 'may have been sent' END
            AS exposure,
        destination AS exposed_to, if(certainty = 'seen', 1, 2) AS rank, NULL AS opener
    FROM exposures
    LEFT JOIN (SELECT session, variable, 'the environment' AS what FROM inherited) USING (session, what)
    WHERE exposures.kind = 'secret' AND severity = 'high'
    UNION ALL
    SELECT session, credential_uses.seq, credential_uses.time, path, label, 'opened', coalesce(install_script, opener), 3, opener
    FROM credential_uses
    SEMI JOIN (SELECT session, subject AS shown FROM all_findings WHERE rule = 'credential_read' AND severity = 'high')
        USING (session, shown)
    WHERE error IS NULL AND NOT expected AND (untrusted OR NOT in_workspace)
    UNION ALL
    SELECT session, seq, time, variable, 'environment variable', 'inherited', 'every process', 4, NULL
    FROM inherited
    SEMI JOIN hostile USING (session)
)
SELECT session, min(seq) AS seq, min(time) AS time, ltrim(credential, '$') AS credential, arg_max(kind, rank) AS kind,
    arg_min(exposure, [rank, (exposure = 'reached the model')::INT]) AS exposure,
    list_sort(coalesce(list(DISTINCT exposed_to) FILTER (rank <= 2), list(DISTINCT exposed_to))) AS exposed_to, min(rank) AS rank,
    coalesce(arg_min(opener, seq), arg_min(exposed_to, rank)) AS opener
FROM reasons
GROUP BY session, credential;
