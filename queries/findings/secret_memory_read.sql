-- A program read a key from the kernel's keyring, or the memory of a process outside the session.
-- Passwords and tokens are kept there.
-- severity: medium
-- technique: T1003.007
-- only if: FROM lines WHERE kind = 'reach' AND regexp_matches(data, '"(keyctl|process_vm_readv)"')
SELECT DISTINCT ON (session, task, call)
    session,
    seq,
    time,
    process,
    if(untrusted OR outside, 'high', 'medium') AS severity,
    program || ' read ' || if(outside, 'the memory of pid ' || target_pid || ', outside the session', 'a key from the kernel''s keyring')
        AS summary,
    program AS subject
FROM reaches
ASOF JOIN (SELECT * EXCLUDE (time) FROM programs) USING (session, process, seq)
WHERE error IS NULL AND (call = 'keyctl' OR call = 'process_vm_readv' AND outside)
ORDER BY session, seq;
