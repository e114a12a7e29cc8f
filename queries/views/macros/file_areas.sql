-- Where a path lies, and how to write it briefly.
CREATE MACRO lies_in(path, folder) AS
coalesce(path = folder OR path ^@ (rtrim(folder, '/') || '/'), false);

-- A home of `/` is no home: service accounts have one.
CREATE MACRO with_tilde(path, home) AS
if(home <> '/' AND lies_in(path, home), '~' || path[length(rtrim(home, '/')) + 1:], path);

CREATE MACRO last_part(path) AS regexp_extract(path, '[^/]*$');

-- What many events are folded into. Every path is in exactly one area.
CREATE MACRO file_area(path, cwd, home) AS
CASE
    WHEN contains(path, '/node_modules/') THEN 'node_modules'
    WHEN contains(path, '/site-packages/') OR contains(path, '/dist-packages/') OR contains(path, '/.venv/')
        THEN 'Python packages'
    WHEN contains(path, '/.git/') THEN 'git'
    WHEN regexp_matches(path, '^/(proc|sys|dev)(/|$)') AND NOT path ^@ '/dev/shm/' THEN 'kernel'
    WHEN path ^@ home AND regexp_matches(
        path[length(home):],
        '^.?/(\.(cache|npm|node-gyp|yarn|bun/install|rustup|m2/repository|gradle/caches'
        || '|cargo/(registry|git|\.package-cache[^/]*|\.global-cache[^/]*)'
        || '|local/(share|state)/pnpm)|go/pkg)(/|$)'
    ) THEN 'caches'
    WHEN path ^@ home AND is_agent_state(path, home) THEN 'agent state'
    WHEN lies_in(path, cwd) AND NOT contains(path, '/../') THEN
        if(regexp_matches(path[length(cwd):], '/(target|__pycache__)/'), 'build output', 'workspace')
    WHEN home <> '/' AND lies_in(path, home) THEN 'home'
    WHEN regexp_matches(path, '^/(tmp|var/tmp|dev/shm|run/user|run/lock)(/|$)') THEN 'temporary'
    WHEN regexp_matches(path, '^/(usr|lib[^/]*|s?bin|etc|opt|nix|snap)(/|$)') THEN 'system'
    ELSE 'elsewhere'
END;

-- The folder by which a path is summed up: the first below the workspace or home, else two deep.
CREATE MACRO top_folder(path, cwd, home) AS
CASE
    WHEN lies_in(path, cwd) THEN rtrim(cwd, '/')
        || regexp_extract(path[length(rtrim(cwd, '/')) + 1:], '^(/[^/]+)/', 1)
    WHEN lies_in(path, home) THEN rtrim(home, '/')
        || regexp_extract(path[length(rtrim(home, '/')) + 1:], '^(/[^/]+)/', 1)
    ELSE coalesce(nullif(regexp_extract(path, '^((/[^/]+){1,2})/', 1), ''), '/')
END;
