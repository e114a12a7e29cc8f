-- The file that each program was given as its input. Another opened it, as a shell does for `< FILE`.
CREATE TABLE given_files AS
SELECT session, run, started.stdio[1].path AS path FROM flow_programs WHERE started.stdio[1].type = 'file';
