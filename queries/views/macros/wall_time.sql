-- The UTC time of a moment that a line gives in nanoseconds since its session began.
-- If the first block is damaged the start is unknown, and times count from 1970, as in `timeline`.
CREATE MACRO wall_time(started_ns, elapsed_ns) AS
make_timestamp((coalesce(started_ns, 0) + elapsed_ns) // 1000);
