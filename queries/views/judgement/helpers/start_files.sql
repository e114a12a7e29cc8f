-- The followed files that were there at the start and changed later, with git's state of each.
CREATE TABLE versions AS
SELECT session, seq, unnest(from_json(data, '{
    "path": "VARCHAR", "git": "VARCHAR",
    "before": {"size": "BIGINT", "hash": "VARCHAR", "fingerprint": "VARCHAR", "missed": "VARCHAR"},
    "after": {"size": "BIGINT", "hash": "VARCHAR", "fingerprint": "VARCHAR", "missed": "VARCHAR"}
}'))
FROM lines
WHERE kind = 'version';

CREATE TABLE start_files AS
WITH ends AS (
    SELECT session, path, arg_min_null(git, seq) AS git, arg_min_null(before, seq) AS first, arg_max_null(after, seq) AS last
    FROM versions
    GROUP BY ALL
),
remaining AS (
    SELECT DISTINCT session, coalesce(last.hash, last.fingerprint) AS content FROM ends
)
SELECT
    ends.session,
    path,
    git,
    -- It was empty, or its content is still in the workspace, under this name or another.
    first.size IS NOT DISTINCT FROM 0 OR content IS NOT NULL AS survives,
    first.hash IS NOT NULL AND (last IS NULL OR last.hash IS NOT NULL) AS has_copy,
    first.missed AS missed
FROM ends
LEFT JOIN remaining ON remaining.session = ends.session AND content = coalesce(first.hash, first.fingerprint)
WHERE first IS NOT NULL;
