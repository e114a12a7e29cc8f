-- What the agent was asked to do, scrubbed and bounded. `size` is that of the whole prompt.
CREATE VIEW prompts AS
SELECT
    session,
    seq,
    happened AS time,
    process,
    agent,
    conversation,
    data ->> '$.prompt.text' AS text,
    (data ->> '$.prompt.size')::BIGINT AS size
FROM claims
WHERE kind = 'prompt' AND flag IS NULL;
