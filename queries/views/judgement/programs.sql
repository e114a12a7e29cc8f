-- What each process was running, from the line `seq` until the line `until`.
-- Join an event to it with `ASOF JOIN programs USING (session, process, seq)`.
CREATE TABLE programs AS
WITH
links AS (
    SELECT session, last_part(path) AS link_name, min(path_writes.seq) AS made
    FROM path_writes
    ASOF JOIN program_spans USING (session, process, seq)
    WHERE step IN ('created', 'replaced') AND purpose IS DISTINCT FROM 'installer'
    GROUP BY ALL
),
-- A link that the session made gives any program any name.
borrowed AS (
    SELECT execs.session, seq AS run, last_part(path) AS real_name, NOT real_name ^@ link_name AS is_another
    FROM execs
    JOIN links ON links.session = execs.session AND link_name = last_part(execs.name)
    WHERE made < seq
),
written AS (
    SELECT DISTINCT session, seq AS run, true AS is_written FROM written_programs WHERE NOT by_installer
),
withheld AS (
    SELECT session, first_seq AS hole FROM missing_lines WHERE coalesce(kind, 'exec') = 'exec'
),
holes AS (
    SELECT session, began, hole
    FROM (SELECT DISTINCT session, coalesce(run, seq) AS began FROM program_spans SEMI JOIN withheld USING (session)) AS spans
    ASOF JOIN (SELECT session AS owner, hole FROM withheld) ON owner = session AND began < hole
),
named AS (
    SELECT program_spans.* REPLACE (
            coalesce(real_name, program) AS program,
            -- These are excused much, which a name alone must not earn.
            if(purpose IN ('installer', 'pusher', 'database') AND (is_written OR is_another), NULL, purpose) AS purpose
        ),
        -- A program that the session itself put in place can have any name.
        real_name IS NULL AND is_written IS NULL AS genuine,
        hole
    FROM program_spans
    LEFT JOIN borrowed USING (session, run)
    LEFT JOIN written USING (session, run)
    LEFT JOIN holes ON holes.session = program_spans.session AND began = coalesce(run, seq)
)
SELECT * EXCLUDE (hole) REPLACE (least(until, hole) AS until) FROM named WHERE (hole < seq) IS NOT TRUE
UNION ALL
-- The exec that is missing may have been this process's.
SELECT * EXCLUDE (hole) REPLACE (greatest(seq, hole) AS seq, '(withheld)' AS program, false AS genuine)
FROM named
WHERE hole < until
ORDER BY session, process, seq;
