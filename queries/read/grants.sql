-- The grants pane of `watch`: what the session has gained, the newest first, and then the rest.
SELECT
    concat_ws(
        ' ', effect, kind, scope,
        '(' || concat_ws(', ', source, 'by ' || approver, 'until ' || strftime(until, '%X')) || ')'
    ) AS text,
    widened IS TRUE AS is_new
FROM grants
ORDER BY is_new DESC, source = 'inherited', kind IN ('mount', 'descriptor', 'group'), seq DESC, text;
