-- The habits of each agent, from its descriptor in `agentlog-agents`.
CREATE TABLE known_agents AS
SELECT unnest(from_json(known('agents'), '[{
    "agent": "VARCHAR", "approvals": "VARCHAR", "parallel_conversations": "BOOLEAN",
    "subagent_tools": ["VARCHAR"], "modes": [{"name": "VARCHAR", "rank": "INTEGER"}]
}]'), max_depth := 2);

CREATE TABLE agent_habits AS
SELECT {
    'ranks': (SELECT map_from_entries(list(DISTINCT mode)) FROM (SELECT unnest(modes) AS mode FROM known_agents)),
    'parallel': (SELECT list(agent) FROM known_agents WHERE parallel_conversations),
    'subagent_tools': (SELECT flatten(list(subagent_tools)) FROM known_agents)
};

-- A variable is a constant, so the macros below need no join.
SET VARIABLE agent_habits = (FROM agent_habits);

-- How much a mode or sandbox lets an agent do unasked. At 3, it asks about nothing.
CREATE MACRO mode_rank(name) AS coalesce(getvariable('agent_habits')['ranks'][name], 1);

-- The part of a session that has a mode and prompts of its own.
CREATE MACRO thread_of(agent, conversation) AS
    if(list_contains(getvariable('agent_habits')['parallel'], agent), coalesce(conversation, ''), '');

CREATE MACRO starts_subagent(tool) AS list_contains(getvariable('agent_habits')['subagent_tools'], tool);
