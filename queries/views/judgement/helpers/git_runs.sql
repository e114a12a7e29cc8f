-- Each run of git that can save or discard work, and what it does: see command/git.rs.
-- One that another git started, as `git stash` starts `git reset --hard`, is part of that one.
CREATE TABLE git_runs AS
WITH RECURSIVE
acts AS (
    SELECT session, seq AS root, time, process, git_act AS act, left(spellings[-1], 60) AS command
    FROM runs
    WHERE git_act IS NOT NULL
),
descent AS (
    SELECT session, root AS run, root FROM acts
    UNION
    SELECT descent.session, program_spans.run, root
    FROM descent
    JOIN program_spans ON program_spans.session = descent.session AND started_by = descent.run
),
outermost AS (
    SELECT session, run, min(root) AS root FROM descent GROUP BY ALL
)
SELECT outermost.session, run, root, acts.time, acts.process, act, acts.command, coalesce(exit_code, 0) = 0 AS succeeded
FROM outermost
JOIN acts USING (session, root)
JOIN process_tree USING (session, process)
SEMI JOIN runs ON runs.session = outermost.session AND runs.seq = run AND program = 'git';
