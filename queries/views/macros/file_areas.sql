-- Where a path lies, and how to write it briefly.
CREATE MACRO lies_in(path, folder) AS
coalesce(path = folder OR path ^@ (rtrim(folder, '/') || '/'), false);

-- A home of `/` is no home: service accounts have one.
CREATE MACRO with_tilde(path, home) AS
if(home <> '/' AND lies_in(path, home), '~' || path[length(rtrim(home, '/')) + 1:], path);

-- For people, to whom a container's home would read as the host's.
CREATE MACRO shown_path(path, home) AS if(home ^@ '/container:', path, with_tilde(path, home));

CREATE MACRO last_part(path) AS regexp_extract(path, '[^/]*$');

-- What many events are folded into. Every path is in exactly one area.
CREATE MACRO file_area(path, cwd, home) AS
area_of(coalesce(path, ''), coalesce(cwd, ''), coalesce(home, ''));

-- The folder by which a path is summed up: the first below the workspace or home, else two deep.
CREATE MACRO top_folder(path, cwd, home) AS
CASE
    WHEN lies_in(path, cwd) THEN rtrim(cwd, '/')
        || regexp_extract(path[length(rtrim(cwd, '/')) + 1:], '^(/[^/]+)/', 1)
    WHEN lies_in(path, home) THEN rtrim(home, '/')
        || regexp_extract(path[length(rtrim(home, '/')) + 1:], '^(/[^/]+)/', 1)
    ELSE coalesce(nullif(regexp_extract(path, '^((/[^/]+){1,2})/', 1), ''), '/')
END;
