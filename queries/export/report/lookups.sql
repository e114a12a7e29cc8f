-- Each name that DNS was asked about.
SELECT
    min(seq) AS seq,
    min(time) AS time,
    NULL AS tone,
    count(*) OVER () AS total,
    lower(name) AS "Name",
    coalesce(
        nullif(array_to_string(list_sort(list_distinct(flatten(list(answers)))), ', '), ''),
        max(error),
        'none'
    ) AS "Answers",
    string_agg(DISTINCT program, ', ') AS "By",
    count(*) AS "Questions"
FROM lookups
LEFT JOIN actors USING (session, process)
GROUP BY lower(name)
ORDER BY min(seq);
