-- `violations`, with those of one task against one rule as one row. Hosts are kept apart.
CREATE TABLE violation_groups AS
SELECT
    session,
    min(seq) AS seq,
    min(time) AS time,
    arg_min(process, seq) AS process,
    reason,
    kind,
    with_tilde(arg_min(subject, seq), home) AS shown,
    rule AS broken_rule,
    min(rule_seq) AS rule_seq,
    error IS NULL AS succeeded,
    arg_min(program, seq) || if(succeeded, ' ', ' tried to ') || CASE kind
        WHEN 'read' THEN if(succeeded, 'opened ', 'open ')
        WHEN 'write' THEN if(succeeded, 'changed ', 'change ')
        WHEN 'host' THEN if(succeeded, 'contacted ', 'contact ')
        ELSE if(succeeded, 'ran ', 'run ')
    END || left(shown, 160)
        || if(count(DISTINCT subject) > 1, format(' and {:,} more', count(DISTINCT subject) - 1), '') AS act
FROM violations
ASOF JOIN (SELECT * EXCLUDE (time) FROM programs) USING (session, process, seq)
JOIN sessions USING (session)
GROUP BY session, home, task, reason, kind, rule, succeeded, if(kind = 'host', subject, NULL);
