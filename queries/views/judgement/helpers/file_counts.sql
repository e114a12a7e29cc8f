-- How many file events each path had, and its area.
CREATE VIEW file_counts AS
SELECT session, path, file_paths.events, seq, file_area(path, cwd, home) AS area
FROM file_paths
JOIN sessions USING (session);
