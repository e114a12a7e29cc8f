-- The credentials to rotate: files opened unexpectedly, then secrets in the agent's environment.
-- Any process could read those secrets unseen, so rotate them too if anything hostile ran.
SELECT
    session,
    min(seq) AS seq,
    min(time) AS time,
    path AS credential,
    any_value(label) AS kind,
    'opened' AS exposure,
    list_sort(list(DISTINCT coalesce(install_script, opener))) AS exposed_to
FROM credential_uses
WHERE error IS NULL AND NOT expected
GROUP BY session, path
UNION ALL
SELECT session, seq, time, unnest(data ->> '$.secret_environment[*]'), 'environment variable', 'inherited', ['every process']
FROM lines
WHERE kind = 'inherited'
ORDER BY session, exposure DESC, seq, credential;
