-- What happened between two contents of a `version` line, or NULL if nothing did.
CREATE MACRO change_between(before, after) AS CASE
    WHEN before IS NULL AND after IS NULL THEN NULL
    WHEN before IS NULL THEN 'created'
    WHEN after IS NULL THEN 'deleted'
    -- Two contents that were both missed may still differ.
    WHEN before::VARCHAR = after::VARCHAR
        AND coalesce(after ->> 'hash', after ->> 'fingerprint') IS NOT NULL THEN NULL
    ELSE 'modified'
END;
