-- The blows that took a file's content away, and `how`. The others were edits, moves or git's own work.
CREATE TABLE destroyed_files AS
WITH
struck AS (
    FROM blows WHERE area <> 'git'
),
earlier_reads AS (
    SELECT session, process, real_path AS path, min(seq) AS seq
    FROM files
    WHERE op = 'open' AND access = 'read' AND error IS NULL
        AND (session, real_path) IN (SELECT (session, path) FROM struck WHERE worth IS DISTINCT FROM 'generated')
    GROUP BY ALL
),
readers AS (
    SELECT session, path, earlier_reads.seq AS read_seq, run, task, program, purpose, act
    FROM earlier_reads
    ASOF JOIN programs USING (session, process, seq)
    LEFT JOIN git_runs USING (session, run)
),
edits AS (
    SELECT session, path, task, min(read_seq) AS read_seq FROM readers WHERE program <> 'git' GROUP BY ALL
),
copies AS (
    SELECT session, path, min(read_seq) AS copy_seq, arg_min(program, read_seq) AS copier
    FROM readers
    WHERE (purpose = 'copier' OR program = 'rsync') AND program NOT IN ('base32', 'base64', 'cat', 'dd', 'gpg', 'xxd')
    GROUP BY ALL
),
-- A commit takes the files that git has read in order to stage them.
staged AS (
    SELECT session, path, run FROM readers WHERE act IN ('stages', 'commits_files')
    UNION
    SELECT session, path, 0 FROM start_files WHERE git = 'staged'
),
committed AS (
    SELECT staged.session, path, min(root) AS commit_seq
    FROM staged
    ASOF JOIN (SELECT session, root FROM git_runs WHERE act IN ('commits', 'commits_files') AND succeeded) AS commits
        ON commits.session = staged.session AND run <= root
    GROUP BY ALL
),
set_aside AS (
    SELECT session, path, min(path_writes.seq) FILTER (act = 'stashes') AS stash_seq,
        max(last_seq) FILTER (act = 'reapplies') AS reapply_seq, min(path_writes.seq) AS first_write
    FROM path_writes
    SEMI JOIN struck USING (session, path)
    ASOF JOIN program_spans USING (session, process, seq)
    LEFT JOIN git_runs USING (session, run)
    GROUP BY session, path
),
known AS (
    SELECT struck.*, act, git_runs.command, read_seq < struck.seq AS was_read, first_write,
        if(copy_seq < struck.seq, copier, NULL) AS copier,
        commit_seq < struck.seq AS was_committed,
        stash_seq, reapply_seq,
        versions.before.size AS old_size, versions.after.size AS new_size
    FROM struck
    LEFT JOIN git_runs USING (session, run)
    LEFT JOIN edits USING (session, path, task)
    LEFT JOIN copies USING (session, path)
    LEFT JOIN committed USING (session, path)
    LEFT JOIN set_aside USING (session, path)
    ASOF LEFT JOIN versions ON versions.session = struck.session AND versions.path = struck.path AND struck.seq < versions.seq
),
drops AS (
    SELECT session, root, time, process, command FROM git_runs WHERE act = 'drops_stash' AND succeeded AND run = root
),
judged AS (
    SELECT *, CASE
        WHEN reapply_seq > seq THEN NULL
        -- The user's work was in the stash by then.
        WHEN stash_seq < seq AND coalesce(reapply_seq, 0) < stash_seq THEN NULL
        WHEN program = 'git' THEN if(act IN ('discards', 'resets', 'checks_out'), 'discarded', NULL)
        WHEN deletes THEN if(file_tool = 'mover', NULL, 'deleted')
        WHEN new_size = 0 AND old_size > 0 OR op = 'truncate' AND program = 'truncate' THEN 'emptied'
        WHEN displaces OR program = 'shred' THEN 'overwritten'
        WHEN old_size >= 1000 AND new_size * 10 <= old_size AND was_read IS NOT TRUE THEN 'overwritten'
        -- An edit reads the file first.
        WHEN is_credential AND NOT in_workspace AND empties AND was_read IS NOT TRUE THEN 'overwritten'
        WHEN was_read OR file_tool IS DISTINCT FROM 'plain' THEN NULL
        WHEN program = 'dd' OR empties AND (program = 'cp' OR coalesce(new_size * 4 <= old_size, true)) THEN 'overwritten'
    END AS how
    FROM known
)
FROM judged WHERE how IS NOT NULL
UNION ALL BY NAME
SELECT known.* REPLACE (root AS seq, drops.time AS time, drops.process AS process, drops.command AS command),
    'discarded' AS how
FROM known
ASOF JOIN drops ON drops.session = known.session AND known.seq < root
WHERE act = 'stashes' AND coalesce(reapply_seq, 0) < known.seq;
