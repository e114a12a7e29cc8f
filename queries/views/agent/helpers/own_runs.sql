-- The scripts and helpers among an agent's chores, whose command lines tell a person nothing.
CREATE VIEW own_runs AS
SELECT session, seq FROM runs SEMI JOIN chores USING (session, process) WHERE own_script_of IS NOT NULL OR plumbing;
