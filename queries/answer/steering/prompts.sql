-- What the user asked for.
SELECT time, text FROM prompts WHERE text IS NOT NULL;
