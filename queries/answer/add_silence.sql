-- In a subject only `*` and `?` are special.
INSERT INTO silences VALUES ($rule, replace(replace(coalesce($subject, '*'), '[', '[[]'), '\', '\\'), $reason);
