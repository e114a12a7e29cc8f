-- The first change that a session made at or below any of $paths.
SELECT seq, path
FROM path_writes
JOIN (SELECT unnest($paths::JSON::VARCHAR[]) AS watched) ON lies_in(path, watched)
    -- Moving or linking a folder above it replaces it too.
    OR ((op = 'rename' OR op = 'symlink') AND lies_in(watched, path))
ORDER BY seq
LIMIT 1;
