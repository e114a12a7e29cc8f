-- The file events that the search reads, with repeats folded. The areas take turns, so that a flood
-- in one leaves room for the others.
WITH
folded AS (
    SELECT session, op, access, writes, real_path, real_target, error, min(seq) AS seq, min(time) AS time,
        arg_min(process, seq) AS process, count(*) AS times
    FROM file_acts
    GROUP BY ALL
),
first AS (
    SELECT folded.*, count(*) OVER () AS total, row_number() OVER (
        PARTITION BY file_area(real_path, cwd, home), writes, error IS NULL ORDER BY seq
    ) AS turn
    FROM folded
    JOIN sessions USING (session)
    ORDER BY turn, seq
    LIMIT 20000
)
SELECT seq, time, total, program AS tag, times,
    concat_ws(' ', op, access, real_path, '-> ' || real_target, 'failed: ' || error) AS text
FROM first
LEFT JOIN actors USING (session, process)
ORDER BY turn, seq;
