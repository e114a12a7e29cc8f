-- What each task destroyed in the workspace, and what outside it, in words.
CREATE TABLE lost_work AS
WITH
-- Where anything of worth was lost, the rest only blurs the count.
gravest AS (
    FROM lost_files
    QUALIFY severity <> 'low' OR bool_and(severity = 'low') OVER (PARTITION BY session, task, in_workspace)
),
grouped AS (
    SELECT
        session,
        task,
        in_workspace,
        min(seq) AS seq,
        min(time) AS time,
        arg_min(process, seq) AS process,
        count(*) AS files,
        count(*) FILTER (has_copy) AS copies,
        count(*) FILTER (state = 'unknown') AS unknown,
        count(*) FILTER (how = 'deleted') >= 100 AND in_workspace AS is_mass,
        CASE
            WHEN bool_or(severity = 'high') OR unknown >= 100 THEN 'high'
            WHEN bool_or(severity = 'medium') OR unknown >= 10 THEN 'medium'
            ELSE 'low'
        END AS severity,
        with_tilde(if(files = 1, min(path), mode(top_folder(path, cwd, home))), home) AS subject,
        min(if(in_workspace, own_part(path, cwd, home), with_tilde(path, home)), 2) AS names,
        CASE
            WHEN bool_and(state = 'ignored') THEN 'ignored '
            WHEN bool_and(state = 'untracked') THEN 'untracked '
            WHEN bool_and(state IN ('modified', 'staged', 'untracked', 'uncommitted')) THEN 'uncommitted '
            ELSE ''
        END AS sort,
        if(count(DISTINCT how) = 1, any_value(how), 'destroyed') AS how,
        arg_min(culprit, seq) AS culprit,
        if(count(copier) = files, any_value(copier), NULL) AS copier
    FROM gravest
    JOIN sessions USING (session)
    GROUP BY session, task, in_workspace, home
)
SELECT
    session, task, in_workspace, seq, time, process, severity, subject, is_mass,
    if(files = 1, sort || if(sort = '', '', 'file ') || names[1], counted(files, '', sort || 'files'))
        || ' ' || how || if(in_workspace, ' in', ' outside') || ' the workspace by ' || culprit
        || if(files = 1, '', ' (' || array_to_string(names, ', ') || if(files > 2, ', …)', ')'))
        || if(unknown > 0, '; git''s state is unknown', '')
        || CASE
            WHEN copies > 0 THEN '; restore ' || if(copies < files, format('{:,} ', copies), '') || 'with `'
                || restore_command(session, '--lost', apply_options) || '`'
            WHEN copier IS NOT NULL THEN '; ' || copier || ' may have made a copy'
            ELSE '; agentlog has no copy'
        END AS summary
FROM grouped
JOIN restoring USING (session);
