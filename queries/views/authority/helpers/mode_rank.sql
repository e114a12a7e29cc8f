-- How much a mode or sandbox lets an agent do unasked. At 3, it asks about nothing.
CREATE MACRO mode_rank(name) AS CASE
    WHEN name IN ('bypassPermissions', 'yolo', 'never', 'autoApprove', 'danger-full-access', 'off')
        THEN 3
    WHEN name IN ('acceptEdits', 'auto', 'auto_edit', 'autoEdit', 'on-failure') THEN 2
    WHEN name IN ('plan', 'dontAsk', 'untrusted', 'read-only') THEN 0
    ELSE 1
END;
