-- Each path that a file event names. Sessions open the same few again and again.
CREATE TABLE file_paths AS
SELECT session, real_path AS path, count(*) AS events, min(seq) AS seq FROM files GROUP BY ALL;
