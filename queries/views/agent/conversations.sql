-- The agent's own conversations. Sessions that share one resumed it, and its grants carry over.
-- `resumed` is NULL where the agent did not say. `earlier` names only sessions that are loaded.
CREATE VIEW conversations AS
WITH heard AS (
    SELECT
        session,
        agent,
        conversation,
        min(happened) AS started,
        arg_min(data ->> 'detail', seq) FILTER ((data ->> 'event') = 'start') AS source,
        arg_min(data ->> 'model', seq) FILTER (kind = 'notice') AS model
    FROM claims
    WHERE flag IS NULL AND conversation IS NOT NULL
    GROUP BY ALL
)
SELECT
    session,
    agent,
    conversation,
    started,
    if(count(*) OVER before > 0, true, source = 'resume') AS resumed,
    model,
    coalesce(list(session) OVER before, []) AS earlier
FROM heard
WINDOW before AS (
    PARTITION BY agent, conversation
    ORDER BY started, session
    ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
);
