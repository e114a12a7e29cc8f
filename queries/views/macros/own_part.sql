-- A path from the workspace or the home, whose own names say nothing of what it holds.
CREATE MACRO own_part(path, cwd, home) AS
CASE
    WHEN lies_in(path, cwd) THEN path[length(rtrim(cwd, '/')) + 2:]
    WHEN lies_in(path, home) THEN path[length(rtrim(home, '/')) + 2:]
    ELSE path
END;
