-- The UTC time of a moment that a line gives in nanoseconds since its session began.
CREATE MACRO wall_time(started_ns, elapsed_ns) AS make_timestamp((started_ns + elapsed_ns) // 1000);
