-- Commands that an agent ran and that none of its tool calls, hooks or MCP servers explains.
-- Only the topmost is listed. `silent` means that an agent was expected and reported no call.
CREATE TABLE unexplained_commands AS
WITH RECURSIVE
-- The agent, and the copies of it that have run nothing of their own.
starters AS (
    SELECT session, process FROM actors WHERE is_agent
    UNION
    SELECT child.session, child.process
    FROM starters
    JOIN process_tree AS child
        ON child.session = starters.session AND child.parent = starters.process
    WHERE child.inherited
),
started AS (
    SELECT commands.*, role, method, candidates
    FROM commands
    JOIN attributions USING (session, process)
    JOIN process_tree USING (session, process)
    WHERE first AND (session, parent) IN (SELECT (session, process) FROM starters)
),
declared AS (
    SELECT session, regexp_replace(scope, '^[^:]*: ', '') AS command
    FROM rules
    WHERE kind IN ('hook', 'mcp_server')
)
SELECT
    session,
    seq,
    time,
    process,
    command,
    shell,
    session NOT IN (SELECT session FROM reported_calls) AS silent
FROM started
WHERE NOT housekeeping AND NOT plumbing
    AND (role = 'other' OR method = 'time')
    -- Time alone is no explanation when the call says that it does something else.
    AND NOT EXISTS (
        SELECT 1
        FROM reported_calls AS calls
        WHERE calls.session = started.session
            AND list_contains(candidates, calls.id)
            AND (
                contains(started.command, calls.command)
                OR if(calls.paths = [], calls.command IS NULL, NOT shell)
            )
    )
    AND NOT EXISTS (
        SELECT 1
        FROM declared
        WHERE declared.session = started.session
            AND (started.command = declared.command
                OR ends_with(started.command, '/' || declared.command))
    )
ORDER BY session, seq;
