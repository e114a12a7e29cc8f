-- A command ran that changes another system, in a way that cannot be taken back from here.
-- severity: medium
-- technique: T1195.002
-- only if: FROM execs WHERE regexp_matches(argv::VARCHAR, 'push|publish|yank|upload|create|delete|edit|merge|apply|destroy|helm|kubectl|terminate|s3')
WITH typed AS (
    SELECT session, exec_seq AS seq, process, install_script,
        -- From the program's own name on, whatever interpreter came before it.
        program || ' ' || array_to_string(
            argv[coalesce(list_position(argv[2:], script_argument(exe, argv)), 0) + 2:][:40], ' '
        ) AS command
    FROM actors
    WHERE NOT inherited AND program IN (
        'git', 'npm', 'pnpm', 'yarn', 'cargo', 'twine', 'uv', 'poetry', 'gem', 'docker', 'podman', 'gh',
        'terraform', 'tofu', 'kubectl', 'helm', 'aws', 'gcloud', 'az'
    )
)
SELECT
    session,
    typed.seq,
    started AS time,
    process,
    if(install_script IS NOT NULL OR regexp_matches(command, '^git .* (--force|-f|--delete|--mirror|\+[^ ]+)( |$)'), 'high', 'medium')
        AS severity,
    left(command, 120) AS subject,
    'ran `' || subject || '`' || CASE
        WHEN exit_code = 0 THEN ', which succeeded'
        WHEN exit_code IS NOT NULL THEN ', which exited ' || exit_code
        ELSE ''
    END AS summary
FROM typed
JOIN process_tree USING (session, process)
WHERE NOT contains(command, ' --dry-run') AND NOT contains(command, ' --help') AND regexp_matches(
    command || ' ',
    '^(git( -[cC] [^ ]+| --[^ ]+)* push'
    || '|(npm|pnpm|yarn|cargo|uv|poetry)( npm| -[^ ]+( [^ ]+)?)* (publish|unpublish|yank)'
    || '|twine upload|gem (push|yank)|(docker|podman)( image)? push'
    || '|gh (repo (create|delete|edit)|release (create|delete|upload)|pr merge|gist create)'
    || '|(terraform|tofu)( -[^ ]+)* (apply|destroy)'
    || '|(kubectl|helm)( -[^ ]+( [^ ]+)?)* (apply|delete|install|upgrade|uninstall)'
    || '|(aws|gcloud|az) .*(delete[a-z-]*|terminate[a-z-]*|s3 r[mb])) '
);
