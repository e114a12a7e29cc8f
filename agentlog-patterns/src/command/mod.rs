//! Reads a command line: which program it is, what code it runs, and what it is asked to do.

mod file_tool;
mod git;
mod handling;
mod install;
mod interpreter;
mod options;
mod purpose;
pub mod remote;
pub mod source;

pub use self::file_tool::FileTool;
pub use self::git::{GitAct, is_command_setting};
pub use self::handling::Handling;
pub use self::install::install_script;
pub use self::interpreter::{Code, Interpreter};
pub use self::purpose::Purpose;
use crate::path::file_name;

/// Launchers that a package keeps under another name than the command's.
const SCRIPT_ENDINGS: [&str; 3] = [".js", ".cjs", ".mjs"];
const PACKAGE_MANAGERS: [&str; 4] = ["npm", "npx", "pnpm", "yarn"];
/// git's options that come before its subcommand and take the next word.
const GIT_OPTIONS: [&str; 5] = ["-C", "-c", "--git-dir", "--work-tree", "--namespace"];

#[derive(Clone, Debug)]
pub struct CommandLine<'a> {
    /// As a person would name it: `pip` for `python3 -m pip`, and `setup.js` for `node setup.js`.
    pub program: &'a str,
    /// What follows the program.
    pub arguments: &'a [String],
    /// What runs the program, and where its code comes from, unless the kernel runs it directly.
    pub interpreted: Option<(Interpreter, Code<'a>)>,
}

impl<'a> CommandLine<'a> {
    /// `exe` is the file that the kernel ran, and `called` is the name under which it was asked
    /// for: `sh`, though that is a link to `dash`.
    pub fn parse(exe: &'a str, called: &'a str, argv: &'a [String]) -> Self {
        let after_program = argv.get(1..).unwrap_or_default();
        let Some(interpreter) = Interpreter::named(file_name(exe)) else {
            return Self {
                program: usual_name(called),
                arguments: after_program,
                interpreted: None,
            };
        };
        let (code, arguments) = interpreter.code(after_program);
        let program = match code {
            // As `ensurepip` starts it.
            Code::Inline(text) if text.contains("runpy.run_module(\"pip\"") => "pip",
            Code::File(name) if name.starts_with("/dev/") => usual_name(called),
            Code::File(name) | Code::Module(name) => usual_name(name),
            Code::Inline(_) | Code::Stdin => usual_name(called),
        };
        Self { program, arguments, interpreted: Some((interpreter, code)) }
    }

    /// For words that did not come from the kernel, such as those of a script.
    pub fn of_words(words: &'a [String]) -> Self {
        let first = words.first().map_or("", String::as_str);
        Self::parse(first, first, words)
    }

    /// The script of `sh -c SCRIPT`.
    pub fn shell_script(&self) -> Option<&'a str> {
        match self.interpreted? {
            (Interpreter::Shell, Code::Inline(script)) => Some(script),
            _ => None,
        }
    }

    /// The arguments from the subcommand on: `push origin` for `git -C . push origin`.
    pub fn subcommand(&self) -> &'a [String] {
        let mut rest = self.arguments;
        while let [option, after @ ..] = rest
            && option.starts_with(['-', '+'])
        {
            let takes_value = self.program == "git" && GIT_OPTIONS.contains(&option.as_str());
            rest = after.get(usize::from(takes_value)..).unwrap_or_default();
        }
        rest
    }

    /// Whether an option is given, by itself or among other letters as in `-uf`. One with a space,
    /// such as `--mode yolo`, has that value.
    pub fn has_option(&self, option: &str) -> bool {
        let words = self.arguments.iter().take_while(|word| *word != "--").map(String::as_str);
        let mut pairs = words.clone().zip(words.skip(1).chain([""]));
        let letter = option.strip_prefix('-').filter(|letter| letter.len() == 1);
        pairs.any(|(word, next)| match (option.split_once(' '), letter) {
            (Some(wanted), _) => word.split_once('=').unwrap_or((word, next)) == wanted,
            (None, Some(letter)) => word.strip_prefix('-').is_some_and(|letters| {
                letters.contains(letter) && letters.bytes().all(|it| it.is_ascii_alphabetic())
            }),
            (None, None) => word.split('=').next() == Some(option),
        })
    }
}

/// A file's name without the version or the ending that it is installed under.
fn usual_name(path: &str) -> &str {
    let name = file_name(path);
    let launcher = script_stem(name).map(|stem| stem.trim_end_matches("-cli"));
    match interpreter::without_version(name) {
        "__pip-runner__.py" => "pip",
        stem @ ("pip" | "python") => stem,
        _ => launcher.filter(|stem| PACKAGE_MANAGERS.contains(stem)).unwrap_or(name),
    }
}

/// `cli` for `cli.js`.
pub fn script_stem(name: &str) -> Option<&str> {
    SCRIPT_ENDINGS.iter().find_map(|ending| name.strip_suffix(ending))
}

#[cfg(test)]
mod tests {
    use super::*;

    pub fn with<T>(line: &str, read: impl FnOnce(CommandLine) -> T) -> T {
        read(CommandLine::of_words(&shell_words::split(line).unwrap()))
    }

    #[test]
    fn a_program_is_named_as_a_person_would() {
        for (line, program, arguments) in [
            ("/usr/bin/git -C . push", "git", "-C . push"),
            ("python3.11 -W ignore -um pip install x", "pip", "install x"),
            ("node --require a.js /lib/npm-cli.js ci", "npm", "ci"),
            ("bash -eo pipefail ./build.sh all", "build.sh", "all"),
            ("python3 -c 'print(1)' data.py", "python", "data.py"),
        ] {
            let found = with(line, |it| (it.program.to_owned(), it.arguments.join(" ")));
            assert_eq!(found, (program.into(), arguments.into()), "{line}");
        }
    }

    #[test]
    fn a_shells_script_is_found_among_its_options() {
        for (line, script) in [
            ("/bin/bash -c -l 'a b'", Some("a b")),
            ("zsh -lc a", Some("a")),
            ("bash -o errexit -c -- a", Some("a")),
            ("bash --norc build.sh -c a", None),
            ("python3 -c a", None),
        ] {
            assert_eq!(with(line, |it| it.shell_script().map(str::to_owned)).as_deref(), script);
        }
    }
}
