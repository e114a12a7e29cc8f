-- The kinds of line, other than file events, that the sessions hold.
SELECT DISTINCT kind FROM loaded_lines;
