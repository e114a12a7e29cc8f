-- The prompts, oldest first.
SELECT seq, time, coalesce(text, '') AS text FROM prompts ORDER BY time, seq;
