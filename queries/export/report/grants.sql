-- What was declared or granted, the widenings first.
SELECT
    seq,
    time,
    if(widened AND kind <> 'call', 'caution', NULL) AS tone,
    count(*) OVER () AS total,
    source || coalesce(', by ' || nullif(approver, 'unknown'), '') AS "Source",
    effect || ' ' || kind || if(widened AND kind <> 'call', ' (widened)', '') AS "Grant",
    coalesce(previous || ' → ', '') || scope AS "Scope",
    coalesce(strftime(until, '%Y-%m-%dT%H:%M:%SZ'), 'the end') AS "Until"
FROM grants
WHERE source <> 'inherited'
ORDER BY tone NULLS LAST, time, seq, kind, scope;
