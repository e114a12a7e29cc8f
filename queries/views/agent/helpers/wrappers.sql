-- The runs that do nothing but lead to their tool call's command: an agent's shell wrapper and its sandbox.
-- `is_plain` marks a bare `sh -c COMMAND`.
CREATE VIEW wrappers AS
SELECT session, commands.seq, wraps, is_shell AND trim(code) = wraps AS is_plain
FROM commands
JOIN attributions USING (session, process)
JOIN (SELECT session, id AS tool_call, trim(command) AS wraps FROM reported_calls) USING (session, tool_call, wraps);
