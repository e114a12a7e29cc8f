-- What an engine did out of sight, by the word that its `engine_request` line has.
CREATE MACRO engine_work(work) AS
CASE work
    WHEN 'container' THEN 'a container that did not pass through agentlog''s runtime'
    WHEN 'exec' THEN 'a command in a container that did not pass through agentlog''s runtime'
    WHEN 'build' THEN 'the steps of an image''s build'
    WHEN 'copy' THEN 'files copied into or out of a container'
    ELSE 'other work'
END;
