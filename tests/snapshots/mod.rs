//! Pins what the programs print, so that a change of output is a diff to review.
//!
//! `INSTA_UPDATE=always cargo xtask test --e2e snapshots` rewrites the files in `expected/`.

mod commands;
mod help;
mod interface;
mod store;
mod twins;
mod views;

/// Compares `text` with `expected/FOLDER/NAME.snap`.
fn pin(folder: &str, name: &str, text: &str) {
    let mut settings = insta::Settings::new();
    settings.set_snapshot_path(format!("expected/{folder}"));
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.bind(|| insta::assert_snapshot!(name, text));
}
