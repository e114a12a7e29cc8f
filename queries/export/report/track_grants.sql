-- The timeline's modes and widenings. A single approval is shown on its call.
SELECT seq, time, count(*) OVER () AS total, until AS ended, if(widened, 'widened', 'held') AS tag,
    effect || ' ' || kind || ' ' || scope AS text, 'from ' || source AS note
FROM grants
WHERE source <> 'inherited'
    AND (kind IN ('mode', 'sandbox') OR (widened AND (kind <> 'call' OR until IS NULL)))
ORDER BY time, seq;
