-- How to put a session's stored files back. The command is run in the workspace.
CREATE MACRO shell_word(text) AS
    if(regexp_full_match(text, '[\w/.,+@=-]+'), text, '''' || replace(text, '''', '''\''''') || '''');

CREATE MACRO restore_command(session, choice, apply_options) AS
    'agentlog diff ' || session[:8] || ' ' || choice || ' | git apply -R' || apply_options;

-- Below the top of a repository, `git apply` silently skips a patch's files unless it is told where they are.
CREATE TABLE restoring AS
SELECT sessions.session, coalesce(' --directory=' || shell_word(nullif(cwd[length(rtrim(max(top), '/')) + 2:], '')), '') AS apply_options
FROM sessions
LEFT JOIN (FROM repositories ANTI JOIN deleted_repositories USING (session, top)) AS standing
    ON standing.session = sessions.session AND lies_in(cwd, top)
GROUP BY sessions.session, cwd;
