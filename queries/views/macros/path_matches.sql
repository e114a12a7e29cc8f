-- Whether `path` is, or lies below, what a person typed: an absolute path, one from `~`, or the
-- last part of one, such as `.env`. Any of them can hold the wildcards `*` and `?`.
CREATE MACRO path_pattern(typed, home) AS
CASE
    WHEN typed = '~' OR typed ^@ '~/' THEN rtrim(home, '/') || rtrim(typed[2:], '/')
    WHEN typed ^@ '/' THEN rtrim(typed, '/')
    ELSE '*/' || rtrim(regexp_replace(typed, '^\./', ''), '/')
END;

-- Brackets and backslashes stand for themselves, as they do in `app/[id]/page.tsx`.
CREATE MACRO path_matches(path, typed, home) AS
(path || '/') GLOB (replace(replace(path_pattern(typed, home), '[', '[[]'), '\', '\\') || '/*');
