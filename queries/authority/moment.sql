-- The time that line `$seq` speaks of.
SELECT coalesce((SELECT happened FROM claims WHERE seq = $seq), time) AS time
FROM events
WHERE seq = $seq;
