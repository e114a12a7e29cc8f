-- The distinct subjects of `effects`, so that each is matched against a rule only once.
CREATE TABLE subjects AS
WITH distinct_subjects AS (
    SELECT session, kind, subject, aliases, min(time) AS earliest, max(time) AS latest
    FROM effects
    GROUP BY ALL
)
SELECT *, unnest(list_distinct(list_append(aliases, subject))) AS spelling
FROM distinct_subjects;
