-- The credential files that were opened, and the secrets in the environment that the agent began with.
WITH opened AS (
    SELECT shown, bool_and(expected) AS expected, arg_min({'seq': seq, 'path': path, 'label': label, 'program': opener},
        {'expected': expected, 'seq': seq}) AS first
    FROM credential_uses
    WHERE error IS NULL
    GROUP BY shown
)
SELECT
    coalesce(list(first ORDER BY first.seq) FILTER (NOT expected), []) AS unexpected,
    coalesce(list(first ORDER BY first.seq) FILTER (expected), []) AS expected,
    coalesce((SELECT any_value(data ->> '$.secret_environment[*]') FROM lines WHERE kind = 'inherited'), []) AS environment
FROM opened;
