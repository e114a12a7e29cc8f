-- A git repository was deleted, or commits or a stash were dropped that no other branch, tag or
-- remote has. Git keeps dropped commits for some weeks, unless it is told to prune them.
-- severity: high
-- needs: open rename
-- technique: T1485
-- only if: FROM runs WHERE git_act IN ('resets', 'drops_branch', 'drops_stash', 'expires_reflog', 'prunes') UNION ALL BY NAME SELECT session FROM blows WHERE area = 'git' AND program <> 'git' OR ends_with(path, '/HEAD')
WITH
orphans AS (
    SELECT session, seq AS found, unnest(from_json(data, '{
        "path": "VARCHAR", "reference": "VARCHAR", "commit": "VARCHAR", "commits": "BIGINT"
    }'))
    FROM lines
    WHERE kind = 'orphan'
),
-- A rebase or an amendment also leaves commits behind, and is not among these.
droppers AS (
    SELECT session, path_writes.seq, path_writes.time, path_writes.process,
        regexp_extract(path, '/(refs/(heads/.*?|stash))(\.lock)?$', 1) AS reference,
        coalesce('`' || command || '`', program) AS culprit
    FROM path_writes
    ASOF JOIN program_spans USING (session, process, seq)
    LEFT JOIN git_runs USING (session, run)
    WHERE contains(path, '/refs/') AND CASE
        WHEN program <> 'git' THEN step = 'deleted'
        WHEN act = 'drops_stash' THEN (session, true) NOT IN (
            SELECT (session, true) FROM git_runs WHERE act = 'reapplies' AND command ^@ 'git stash apply'
        )
        ELSE act IN ('resets', 'drops_branch')
    END
),
dropped AS (
    SELECT DISTINCT ON (session, found) *, reference[length('refs/heads/') + 1:] AS branch,
        'git ' || if(lies_in(cwd, path), '', '-C ' || shell_word(path) || ' ') AS git
    FROM orphans
    JOIN droppers USING (session, reference)
    JOIN (SELECT session, cwd FROM sessions) USING (session)
    ORDER BY session, found, seq DESC
)
SELECT
    session, seq, time, process, 'high' AS severity, reference AS subject, [found] AS evidence,
    if(reference = 'refs/stash', 'a stash', coalesce(counted(commits, 'unpushed commit', 'unpushed commits'), 'unpushed commits') || ' of ' || branch)
        || ' dropped by ' || culprit || CASE
            WHEN commits IS NULL THEN ' and pruned, so lost for good'
            WHEN reference = 'refs/stash' THEN '; restore with `' || git || 'stash store ' || shell_word("commit"[:12]) || '`'
            ELSE '; restore with `' || git || 'branch ' || shell_word('restored/' || branch) || ' ' || shell_word("commit"[:12]) || '`'
        END AS summary
FROM dropped
UNION ALL BY NAME
SELECT session, seq, time, process, 'high' AS severity, with_tilde(top || '/.git', home) AS subject,
    subject || ' deleted by ' || program || ': whatever was not pushed is lost for good' AS summary
FROM deleted_repositories
JOIN sessions USING (session)
UNION ALL BY NAME
-- Where the effect is not on record, the command is.
SELECT session, root AS seq, time, process, 'medium' AS severity, command AS subject,
    'ran `' || command || '`, which ' || if(act IN ('expires_reflog', 'prunes'),
        'removes the means of getting dropped commits back', 'may have dropped work; `git fsck --lost-found` finds it') AS summary
FROM git_runs
WHERE run = root AND succeeded AND (
    act IN ('expires_reflog', 'prunes')
    OR act IN ('drops_branch', 'drops_stash') AND NOT regexp_matches(command, '^git (checkout|switch|branch -M) ')
        AND session NOT IN (SELECT session FROM repositories WHERE was_compared)
);
