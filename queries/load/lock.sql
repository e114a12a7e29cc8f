-- From here on no query can reach another file, the network or an extension, or undo that.
SET VARIABLE allowed_paths = (FROM allowed_paths);
SET allowed_paths = getvariable('allowed_paths');
DROP TABLE allowed_paths;
SET enable_external_access = false;
SET lock_configuration = true;
