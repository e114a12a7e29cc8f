-- The processes that an agent runs for itself, with their descendants. No tool call asked for them.
CREATE TABLE chores AS
WITH RECURSIVE found AS (
    SELECT session, process
    FROM commands
    JOIN attributions USING (session, process)
    JOIN process_tree USING (session, process)
    WHERE plumbing AND (session, commands.seq) NOT IN (SELECT (session, seq) FROM written_programs WHERE writer_role <> 'agent')
        -- Its own git can start within a call's time, and a call's never comes straight from it.
        OR first AND housekeeping AND (role = 'other' OR method = 'time')
        AND (session, parent) IN (SELECT (session, process) FROM actors WHERE is_agent)
    UNION
    SELECT child.session, child.process
    FROM found
    JOIN process_tree AS child ON child.session = found.session AND child.parent = found.process
)
FROM found;
