-- The file events in each period of $bucket microseconds, and how many of them were not reads.
SELECT
    (epoch_us(time) - (SELECT epoch_us(started) FROM sessions)) // $bucket AS period,
    count(*) AS events,
    count(*) FILTER (writes) AS changes
FROM file_acts
GROUP BY ALL
ORDER BY period;
