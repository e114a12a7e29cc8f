-- The files whose content at the start only the session's stored copy still has.
SELECT path FROM lost_files WHERE in_workspace;
