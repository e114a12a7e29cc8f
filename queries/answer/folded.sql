-- The file events of each area. Every event is in one, so they add up.
SELECT area AS name, sum(events) AS count FROM file_counts GROUP BY ALL ORDER BY 2 DESC, 1;
