-- The first and last content of each file that a session changed, or that one of its calls did.
WITH ends AS (
    SELECT
        path,
        first(before ORDER BY seq) AS before,
        last(after ORDER BY seq) AS after,
        bool_or(witnessed) AS witnessed
    FROM changes
    WHERE session = $session AND ($call::VARCHAR IS NULL OR tool_call = $call)
    GROUP BY path
)
SELECT *, change_between(before, after) AS change
FROM ends
WHERE change IS NOT NULL
ORDER BY path;
