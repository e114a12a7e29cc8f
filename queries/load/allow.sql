-- The only files that the database may touch: checked index parts, or an export's own output.
CREATE TABLE allowed_paths AS SELECT $paths::JSON::VARCHAR[];
