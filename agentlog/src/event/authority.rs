//! What a session was allowed to do: inherited, declared and granted.
