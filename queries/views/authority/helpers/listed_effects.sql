-- The effects that an allow-list has to cover: those that worked and are the session's own doing.
CREATE VIEW listed_effects AS
SELECT effects.*
FROM effects
LEFT JOIN attributions USING (session, process)
WHERE error IS NULL
    AND NOT is_ambient(kind, subject)
    AND NOT (role IS NOT DISTINCT FROM 'hook' AND kind IN ('read', 'command'));
