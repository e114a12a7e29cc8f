-- The files that existed before the session and that it deleted, leaving out what can be had again.
CREATE TABLE deletions AS
SELECT session, seq, time, process, path, top_folder(path, cwd, home) AS folder, in_workspace,
    task, tool_call, program
FROM path_outcomes
JOIN sessions USING (session)
JOIN actors USING (session, process)
WHERE outcome = 'deleted'
    AND NOT is_folder
    AND worth_of(own_part(path, cwd, home)) IS DISTINCT FROM 'generated'
    -- An agent tidies its own state, and git its own objects. Nobody else has cause to.
    AND (matters OR area = 'volumes' OR (area = 'agent state' AND role <> 'agent'))
    AND NOT (area = 'git' AND program = 'git');
