-- The lines that belong to a tool call other than through `processes.tool_call`.
CREATE VIEW tool_call_events AS
SELECT session, seq, tool_call FROM claims WHERE flag IS NULL AND tool_call IS NOT NULL
UNION ALL
SELECT session, seq, tool_call FROM tool_effects WHERE tool_call IS NOT NULL;
