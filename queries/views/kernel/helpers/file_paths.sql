-- Each path that a file event names. Sessions open the same few again and again.
CREATE TABLE file_groups AS
SELECT shape, path, count(*) AS events, min(seq) AS seq FROM file_rows GROUP BY ALL;

CREATE TABLE file_paths AS
SELECT session, coalesce(other_path, path) AS path, sum(events)::BIGINT AS events, min(seq) AS seq
FROM file_groups
JOIN file_shapes USING (shape)
GROUP BY ALL;
