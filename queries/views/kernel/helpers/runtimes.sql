-- The processes that an engine outside the tree ran to start a container, and those below them.
-- What these do with no `container` is the engine's set-up, and not the session's doing.
CREATE TABLE runtimes AS
WITH RECURSIVE below AS (
    SELECT session, process, true AS is_runtime
    FROM lines
    SEMI JOIN containers USING (session, process)
    -- The first process has no parent, and one that `attach` found has its program.
    WHERE kind = 'adopt' AND (data ->> 'parent') IS NOT NULL AND (data ->> 'exe') IS NULL
    UNION
    SELECT tree.session, tree.process, true
    FROM below
    JOIN (SELECT session, process, (data ->> 'parent')::BIGINT AS parent FROM lines WHERE kind = 'fork') AS tree
        ON tree.session = below.session AND tree.parent = below.process
)
FROM below;
