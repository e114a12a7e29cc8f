//! Grants, tool calls and real agents.
