-- Every look at the workspace.
SELECT data AS snapshot FROM lines WHERE kind = 'snapshot' ORDER BY seq;
