-- The checked copies of the index parts, in the order of `loaded_stretches.file_index`.
CREATE TABLE loaded_parts AS SELECT $paths::JSON::VARCHAR[];
