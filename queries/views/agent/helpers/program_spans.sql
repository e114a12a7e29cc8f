-- What each process was running from the line `seq` until the line `until`, by the name of its file.
-- `run` is the exec that started that program: a fork's is one of its ancestors'. `started_by` is the
-- program that made that exec. Use `programs`, which knows when a name is not to be believed.
CREATE TABLE program_spans AS
WITH RECURSIVE
forks AS (
    SELECT tree.session, tree.process, tree.seq, tree.started AS time, tree.parent, runs.seq AS run
    FROM process_tree AS tree
    ASOF LEFT JOIN runs ON runs.session = tree.session AND runs.process = tree.parent AND runs.seq < tree.seq
    WHERE tree.seq IS NOT NULL AND NOT tree.adopted
),
-- A parent that had started nothing passes on what it inherited.
copies AS (
    SELECT session, process, seq, time, run FROM forks WHERE run IS NOT NULL
    UNION
    SELECT forks.session, forks.process, forks.seq, forks.time, copies.run
    FROM forks
    JOIN copies ON copies.session = forks.session AND copies.process = forks.parent
    WHERE forks.run IS NULL
),
starts AS (
    SELECT session, process, seq, time, seq AS run FROM runs
    UNION ALL
    FROM copies
    UNION ALL
    -- So that every act of a process has a program, even if lines were lost.
    SELECT session, process, 0, started, NULL FROM process_tree
),
exits AS (
    SELECT session, process, max(seq) AS exit_seq FROM lines WHERE kind = 'exit' GROUP BY ALL
),
spans AS (
    SELECT starts.*, coalesce(lead(seq) OVER life, exit_seq, 1::BIGINT << 62) AS until,
        if(seq = run, lag(run) OVER life, NULL) AS started_by
    FROM starts
    LEFT JOIN exits USING (session, process)
    WINDOW life AS (PARTITION BY session, process ORDER BY seq)
)
SELECT spans.*,
    if(is_agent, actors.program, coalesce(runs.program, '?')) AS program,
    purpose, role, is_agent, task, tool_call, actors.install_script, untrusted
FROM spans
LEFT JOIN runs ON runs.session = spans.session AND runs.seq = run
JOIN actors ON actors.session = spans.session AND actors.process = spans.process;
