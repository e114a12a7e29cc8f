-- The runs that do nothing but lead to their tool call's command: an agent's shell wrapper and its sandbox.
-- `is_plain` marks a bare `sh -c COMMAND`.
CREATE VIEW wrappers AS
WITH asked AS (
    SELECT session, id AS tool_call, trim(command) AS wraps FROM reported_calls
    UNION
    -- The kernel's spelling of an odd byte is not the agent's.
    SELECT session, tool_call, command FROM commands JOIN attributions USING (session, process) WHERE process = root AND first AND shell
)
SELECT session, commands.seq, wraps, is_shell AND trim(code) = wraps AS is_plain
FROM commands
JOIN attributions USING (session, process)
JOIN asked USING (session, tool_call, wraps);
