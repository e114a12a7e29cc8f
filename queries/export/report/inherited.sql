-- What the agent's first process could do before it ran anything, a row for each kind.
SELECT
    min(seq) AS seq,
    min(time) AS time,
    NULL AS tone,
    count(*) OVER () AS total,
    kind AS "Kind",
    count(*) AS "Count",
    string_agg(scope, ', ' ORDER BY scope) AS "Scope"
FROM grants
WHERE source = 'inherited'
GROUP BY kind
ORDER BY kind;
