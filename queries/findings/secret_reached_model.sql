-- A secret's value was in a tool's output, so it went to the model's provider and is in the transcript.
-- severity: high
-- technique: T1552
SELECT
    session,
    seq,
    any_value(time) AS time,
    any_value(process) AS process,
    'seen' AS certainty,
    'a secret from ' || first_few(list_sort(list(DISTINCT what))) || ' reached the model' AS summary,
    min(what) AS subject,
    arg_min(path, what) AS path
FROM exposures
WHERE via = 'model'
GROUP BY session, seq;
