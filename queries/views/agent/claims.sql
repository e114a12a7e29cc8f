-- Everything that an agent or its harness reported, with the kernel's identity of the sender.
-- A claim with a `flag` came from inside a tool call or from outside the session. No other view
-- believes it. `happened` is the time that the claim speaks of: telemetry arrives late.
CREATE TABLE claims AS
WITH fields AS (
    SELECT *, from_json(data, '{
        "agent": "VARCHAR", "channel": "VARCHAR", "flag": "VARCHAR", "sender_pid": "BIGINT",
        "sender_uid": "BIGINT", "reporter": "BIGINT", "conversation": "VARCHAR", "call": "VARCHAR",
        "at": "BIGINT"
    }') AS claim
    FROM lines
    WHERE kind_group(kind) IN ('tool', 'claim')
)
SELECT
    session,
    seq,
    time,
    process,
    kind,
    claim.agent,
    claim.channel,
    claim.flag,
    claim.sender_pid,
    claim.sender_uid,
    claim.reporter,
    claim.conversation,
    claim['call'] AS tool_call,
    coalesce(wall_time(started_ns, claim['at']), time) AS happened,
    data
FROM fields
JOIN loaded_sessions USING (session)
ORDER BY session, seq;
