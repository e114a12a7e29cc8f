-- The git repositories that held the workspace's files at the start.
CREATE TABLE repositories AS
SELECT
    session,
    data ->> 'path' AS top,
    arg_min(data, seq) ->> 'head' AS head,
    -- So its `orphan` lines are all there.
    bool_or((data ->> 'moment') = 'end' AND (data ->> 'missed') IS NULL) AS was_compared
FROM lines
WHERE kind = 'repository'
GROUP BY session, top;
