-- The credentials to rotate, those that their own programs opened, and the secrets in the environment.
WITH used AS (
    SELECT arg_min({'seq': seq, 'path': path, 'label': label, 'program': opener}, seq) AS first
    FROM credential_uses
    WHERE error IS NULL AND expected AND path NOT IN (SELECT credential FROM rotation)
    GROUP BY shown
)
SELECT
    (
        SELECT coalesce(list({'seq': seq, 'path': credential, 'label': kind, 'program': opener} ORDER BY seq, credential), [])
        FROM rotation
        WHERE exposure <> 'inherited'
    ) AS unexpected,
    (SELECT coalesce(list(first ORDER BY first.seq), []) FROM used) AS expected,
    coalesce((SELECT any_value(data ->> '$.secret_environment[*]') FROM lines WHERE kind = 'inherited'), []) AS environment;
