-- Every process, with the program that it ran last. One that never ran its own has its parent's.
-- `attribution` says how its tool call is known: by `id`, `command` or `time`, or is `ambiguous`.
CREATE VIEW processes AS
SELECT process_tree.*, tool_call, if(ambiguous, 'ambiguous', method) AS attribution
FROM process_tree
LEFT JOIN attributions USING (session, process);
