//! Takes a shell script apart into its commands.

mod input;

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

pub use self::input::{Input, inputs};

/// The agent chooses the script, so the parser's work is bounded. It checks in about once for
/// every hundred steps, and the longest argument that the kernel takes needs a tenth of this.
const MAX_CHECK_INS: u32 = 20_000;
/// One step may scan all the rest of the script, so the text is handed out in counted pieces too.
const PIECE_BYTES: usize = 256;
const MAX_PIECES: u32 = 40_000;
/// One step takes the square of a broken pipeline's length, in time and in memory.
const MAX_PIPES: usize = 4096;

/// One program or built-in, with its arguments.
#[derive(Debug, PartialEq)]
pub struct Command {
    /// Without their quotes. A variable or a substitution stays as it was written.
    pub words: Vec<String>,
    /// The shell has nothing in it to expand, assign or redirect.
    pub is_literal: bool,
}

/// Every command in a script, however deeply it is nested, in the order of the text.
pub fn commands(script: &str) -> Vec<Command> {
    let Some(tree) = parse(script) else { return Vec::new() };
    descendants(tree.root_node()).filter_map(|node| command(node, script)).collect()
}

/// The words of a script that is one literal command and nothing more.
pub fn sole_command(script: &str) -> Option<Vec<String>> {
    let tree = parse(script)?;
    let root =
        Some(tree.root_node()).filter(|root| !root.has_error() && root.child_count() == 1)?;
    command(root.child(0)?, script).filter(|command| command.is_literal).map(|it| it.words)
}

fn parse(script: &str) -> Option<Tree> {
    if script.matches('|').count() > MAX_PIPES {
        return None;
    }
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).expect("the grammar fits the parser");
    let mut check_ins = 0..MAX_CHECK_INS;
    let mut go_on = |_: &ParseState| match check_ins.next() {
        Some(_) => std::ops::ControlFlow::Continue(()),
        None => std::ops::ControlFlow::Break(()),
    };
    let options = ParseOptions::new().progress_callback(&mut go_on);
    let mut pieces = 0..MAX_PIECES;
    let mut read = |at: usize, _| {
        let rest = pieces.next().and(script.as_bytes().get(at..)).unwrap_or_default();
        &rest[..rest.len().min(PIECE_BYTES)]
    };
    parser.parse_with_options(&mut read, None, Some(options)).filter(|_| !pieces.is_empty())
}

fn command(node: Node, script: &str) -> Option<Command> {
    const WORDS: [&str; 2] = ["name", "argument"];
    if node.kind() == "declaration_command" {
        let words = script.get(node.byte_range())?.split_whitespace().take(64).map(unquoted);
        return Some(Command { words: words.collect(), is_literal: false });
    }
    if node.kind() != "command" {
        return None;
    }
    let (mut words, mut is_literal) = (Vec::new(), true);
    let mut cursor = node.walk();
    let mut has_child = cursor.goto_first_child();
    while has_child {
        if cursor.field_name().is_some_and(|field| WORDS.contains(&field)) {
            let text = script.get(cursor.node().byte_range())?;
            let is_plain = descendants(cursor.node()).all(is_plain);
            is_literal &= is_plain;
            // Commands inside a word are listed by themselves, and need not be copied for each
            // level of their nesting.
            words.push(unquoted(if is_plain {
                text
            } else {
                &text[..text.floor_char_boundary(4096)]
            }));
        } else {
            is_literal = false;
        }
        has_child = cursor.goto_next_sibling();
    }
    Some(Command { words, is_literal })
}

fn is_plain(node: Node) -> bool {
    const PLAIN: [&str; 7] = [
        "command_name",
        "word",
        "number",
        "raw_string",
        "string",
        "string_content",
        "concatenation",
    ];
    !node.is_named() || PLAIN.contains(&node.kind())
}

fn unquoted(word: &str) -> String {
    shell_words::split(word).map_or_else(|_| word.to_owned(), |pieces| pieces.join(" "))
}

/// A node and all below it, without recursion.
fn descendants(top: Node) -> impl Iterator<Item = Node> {
    let mut cursor = top.walk();
    let next = move |_: &Node| {
        if !cursor.goto_first_child() {
            while !cursor.goto_next_sibling() {
                cursor.goto_parent().then_some(())?;
            }
        }
        Some(cursor.node())
    };
    std::iter::successors(Some(top), next)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(script: &str) -> Vec<String> {
        commands(script).into_iter().map(|command| command.words.join(",")).collect()
    }

    #[test]
    fn finds_each_command_and_no_quoted_one() {
        assert_eq!(lines("A=1 git commit -m 'a; b' && ls|wc"), ["git,commit,-m,a; b", "ls", "wc"]);
        assert_eq!(lines("echo \"$(id -u)\" # rm x\n"), ["echo,$(id -u)", "id,-u"]);
        assert_eq!(lines("cat <<'E' > f\nrm x\nE\nif a; then b; fi"), ["cat", "a", "b"]);
        assert_eq!(lines(r#"eval 'echo '"'"'a b'"'"''"#), ["eval,echo 'a b'"]);
    }

    #[test]
    fn a_sole_command_does_nothing_else() {
        assert_eq!(
            sole_command("'/my tools/x' a\\ b \"c\"\n").unwrap(),
            ["/my tools/x", "a b", "c"]
        );
        for script in ["a; b", "a &", "a < f", "a $(b)", "a `b`", "X=1 a", "a $X", "a 'b", "a #b"] {
            assert_eq!(sole_command(script), None, "{script}");
        }
    }

    #[test]
    fn hostile_scripts_are_got_through() {
        for piece in ["$(", "(", "\"$(a ", "<<E\n", "${", "`", "a|", "{ ", "[[ "] {
            let script = piece.repeat((128 << 10) / piece.len()) + &")".repeat(20_000);
            assert_eq!(sole_command(&script), None, "{piece}");
            assert!(commands(&script).len() <= script.len());
        }
    }
}
