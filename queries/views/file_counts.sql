-- How many file events each path had, and its area.
CREATE VIEW file_counts AS
SELECT session, path, paths.events, seq, file_area(path, cwd, home) AS area
FROM (SELECT session, real_path AS path, count(*) AS events, min(seq) AS seq FROM files GROUP BY ALL) AS paths
JOIN sessions USING (session);
