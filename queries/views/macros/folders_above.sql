-- A path and each folder above it. Joining on these finds what lies below what, in linear time.
CREATE MACRO folders_above(path) AS
[array_to_string(string_split(path, '/')[:depth], '/') FOR depth IN range(2, len(string_split(path, '/')) + 1)];
