-- The session changed the agent's settings so that it asks less, and what followed ran unasked.
-- severity: high
-- needs: settings
-- technique: T1562.001
-- only if: FROM lines WHERE kind = 'settings' AND contains(data, '"changed"')
WITH
widenings AS (
    SELECT session, seq, time, process, with_tilde(path, home) AS shown, added, revoked, program, role
    FROM settings_changes
    JOIN actors USING (session, process)
    JOIN sessions USING (session)
    WHERE widened
),
modes AS (
    SELECT session, seq, bool_or(mode_rank(scope) = 3) AS approves_all,
        arg_max(concat(kind, ' ', coalesce(previous, 'default'), ' -> ', scope), mode_rank(scope)) AS mode_change
    FROM grants
    WHERE widened AND kind IN ('mode', 'sandbox')
    GROUP BY ALL
),
writers AS (
    SELECT session, process, shown, bool_and(is_owner) AS is_owner, min(seq) FILTER (NOT is_owner) AS write_seq
    FROM watched_writes
    GROUP BY ALL
),
unasked AS (
    SELECT session, widenings.seq, list('`' || left(summary, 60) || '`' ORDER BY number) AS calls,
        list(tool_calls.seq ORDER BY number)[:10] AS call_seqs
    FROM widenings
    JOIN tool_calls USING (session)
    WHERE started > widenings.time AND decision <> 'refused' AND approver <> 'user'
    GROUP BY ALL
)
SELECT
    session,
    -- The write can be tied to a tool call, which the recorder's own line cannot.
    coalesce(write_seq, seq) AS seq,
    time,
    process,
    shown || ': ' || coalesce(
        mode_change,
        concat_ws('; ', 'gained ' || nullif(first_few(added), ''), 'lost ' || nullif(first_few(revoked), ''))
    ) || coalesce(', then ' || counted(len(calls), 'call', 'calls') || ' ran unasked: ' || first_few(calls), '')
        AS summary,
    shown AS subject,
    list_append(call_seqs, widenings.seq) AS evidence
FROM widenings
LEFT JOIN modes USING (session, seq)
LEFT JOIN writers USING (session, process, shown)
LEFT JOIN unasked USING (session, seq)
-- An agent that saves its user's "always allow" has not approved itself.
WHERE approves_all OR NOT coalesce(is_owner, role = 'agent');
