//! Finds what a script gives its commands on standard input, which the kernel does not show.

use tree_sitter::Node;

use super::{command, descendants, parse, unquoted};

/// Each looks at the stages before it, so a hostile script could otherwise cost its length squared.
const MAX_COMMANDS: usize = 64;
const MAX_DEPTH: usize = 4;

#[derive(Debug, PartialEq)]
pub enum Input {
    /// From a here-document, a here-string, `echo` or `printf`.
    Text(String),
    /// From `<` or `cat`, as it was typed.
    File(String),
}

/// The words and the input of each command that is `wanted`.
pub fn inputs(script: &str, wanted: impl Fn(&[String]) -> bool) -> Vec<(Vec<String>, Vec<Input>)> {
    let Some(tree) = parse(script) else { return Vec::new() };
    descendants(tree.root_node())
        .filter_map(|node| Some((node, command(node, script).filter(|it| wanted(&it.words))?)))
        .take(MAX_COMMANDS)
        .map(|(node, command)| (command.words, input_of(node, script)))
        .collect()
}

fn input_of(mut node: Node, script: &str) -> Vec<Input> {
    let redirected = |node: Node| -> Vec<_> {
        node.children(&mut node.walk()).filter_map(|it| redirection(it, script)).collect()
    };
    let mut found = redirected(node);
    for _ in 0..MAX_DEPTH {
        let Some(parent) = node.parent() else { break };
        match parent.kind() {
            "redirected_statement" => found.extend(redirected(parent)),
            // The grammar puts the rest of `cat <<END | psql` inside the here-document.
            "heredoc_redirect" if node.kind() == "pipeline" => {
                found.extend(redirection(parent, script));
                break;
            }
            "pipeline" => {
                let earlier = descendants(parent).skip(1).take_while(|it| *it != node);
                found.extend(earlier.flat_map(|it| output(it, script)));
            }
            "list" => {}
            _ => break,
        }
        // It also hangs the last command's redirections on the whole list or pipeline.
        if parent.kind() != "redirected_statement" && node.next_named_sibling().is_some() {
            break;
        }
        node = parent;
    }
    found
}

fn redirection(node: Node, script: &str) -> Option<Input> {
    let text = |node: Node| script.get(node.byte_range());
    let mut cursor = node.walk();
    let mut parts = node.children(&mut cursor);
    match node.kind() {
        "heredoc_redirect" => {
            // The grammar leaves a first line that starts with a backslash out of the body.
            let start = parts.find(|it| it.kind() == "heredoc_start")?.end_byte();
            let end = parts.find(|it| it.kind() == "heredoc_body")?.end_byte();
            Some(Input::Text(script.get(start..end)?.split_once('\n')?.1.into()))
        }
        "herestring_redirect" => Some(Input::Text(unquoted(text(parts.last()?)?))),
        "file_redirect" if parts.any(|it| it.kind() == "<") => {
            Some(Input::File(unquoted(text(parts.next()?)?)))
        }
        _ => None,
    }
}

/// What a part of an earlier stage sends down the pipe.
fn output(node: Node, script: &str) -> Vec<Input> {
    let Some(command) = command(node, script) else {
        return redirection(node, script).into_iter().collect();
    };
    let operands = command.words.iter().skip(1).skip_while(|word| word.starts_with('-')).cloned();
    match command.words.first().map(String::as_str) {
        Some("echo") => vec![Input::Text(Vec::from_iter(operands).join(" ").replace("\\n", "\n"))],
        Some("printf") => operands.map(|text| Input::Text(text.replace("\\n", "\n"))).collect(),
        Some("cat") => operands.map(Input::File).collect(),
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn input_is_found_however_it_is_given() {
        for (script, expected) in [
            ("db <<'E'\none\nE\n", "one"),
            ("cd x && db -q <<E >out\none\nE\n", "one"),
            ("cat <<E | db\none\nE\n", "one"),
            ("db <<< 'one two'", "one two"),
            ("a; echo -e 'one' two | tee log | db 2>&1 | tail", "one two"),
            ("cd x && db < 'a b.sql'", "<a b.sql"),
            ("cat a b | db", "<a,<b"),
            ("echo one; db && cat <<E\ntwo\nE\n", ""),
            ("db | cat - a > b", ""),
        ] {
            let (_, found) = inputs(script, |words| words[0] == "db").remove(0);
            let found = found.into_iter().map(|input| match input {
                Input::Text(text) => text.trim().to_owned(),
                Input::File(name) => format!("<{name}"),
            });
            assert_eq!(Vec::from_iter(found).join(","), expected, "{script}");
        }
    }
}
