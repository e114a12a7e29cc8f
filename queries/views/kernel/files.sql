-- Every open and every change of a file, whether or not it worked.
CREATE VIEW files AS
SELECT * EXCLUDE (writes) FROM file_acts;
