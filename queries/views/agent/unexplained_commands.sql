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
    SELECT session, commands.seq, time, process, command, shell, housekeeping, plumbing, role, method, candidates
    FROM commands
    JOIN attributions USING (session, process)
    JOIN process_tree USING (session, process)
    WHERE first AND (session, parent) IN (SELECT (session, process) FROM starters)
),
-- Time alone is no explanation when the call says that it does something else.
explained AS (
    SELECT session, timed.seq
    FROM (SELECT session, seq, command, shell, unnest(candidates) AS id FROM started) AS timed
    JOIN reported_calls AS calls USING (session, id)
    WHERE contains(timed.command, calls.command) OR if(calls.paths = [], calls.command IS NULL, NOT shell)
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
ANTI JOIN explained USING (session, seq)
WHERE NOT housekeeping AND NOT plumbing
    AND (role = 'other' OR method = 'time')
    AND NOT EXISTS (
        SELECT 1
        FROM declared
        WHERE declared.session = started.session
            AND (started.command = declared.command
                OR ends_with(started.command, '/' || declared.command))
    )
ORDER BY session, seq;
