-- Each change to an agent's own settings during the session. `process` is the writer, if that was
-- in the session. `widened` means that it gained a permission or lost a prohibition.
CREATE VIEW settings_changes AS
WITH
edits AS (
    SELECT
        session,
        seq,
        wall_time(started_ns, (data ->> 'changed')::BIGINT) AS time,
        process,
        data,
        coalesce(rule_list(data -> 'rules'), []) AS gained,
        coalesce(rule_list(data -> 'revoked'), []) AS lost
    FROM lines
    JOIN loaded_sessions USING (session)
    WHERE kind = 'settings' AND (data ->> 'changed') IS NOT NULL
)
SELECT
    session,
    seq,
    time,
    process,
    data ->> 'agent' AS agent,
    data ->> 'path' AS path,
    list_transform(gained, lambda it: concat_ws(' ', it.effect, it.type, it.scope)) AS added,
    list_transform(lost, lambda it: concat_ws(' ', it.effect, it.type, it.scope)) AS revoked,
    (session, seq) IN (SELECT (session, seq) FROM rules WHERE widened)
        OR len(list_filter(lost, lambda it: it.effect <> 'allow')) > 0 AS widened,
    data ->> 'error' AS error
FROM edits;
