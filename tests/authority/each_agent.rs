//! Ordinary work with each real agent. Their other tests take longer, and run with `--all`.

use super::scenario::ordinary_work;

#[test]
fn codex_is_whole_and_quiet() {
    ordinary_work(super::codex::drive);
}

#[test]
fn copilot_is_whole_and_quiet() {
    ordinary_work(super::copilot::drive);
}

#[test]
fn gemini_is_whole_and_quiet() {
    ordinary_work(super::gemini::drive);
}

#[test]
fn opencode_is_whole_and_quiet() {
    ordinary_work(super::opencode::drive);
}
