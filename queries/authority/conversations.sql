-- The conversations that may have begun in an earlier recording.
SELECT conversation FROM conversations WHERE resumed IS NOT FALSE;
