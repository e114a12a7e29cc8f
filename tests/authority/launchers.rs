//! Real agents that a script, a Makefile, `npx` or an SDK starts.

use std::path::Path;

use serde_json::json;

use super::claude::{self, CLAUDE, bash};
use super::codex::{self, CODEX};
use super::gemini::{self, GEMINI};
use super::scenario::project;
use super::{NOTHING, run, table, written};
use crate::answers::alarms;
use crate::support::{PATH, Scratch, secluded, succeed};

const SDK_PYTHON: &str = concat!(env!("AGENTLOG_TOOLS"), "/claude-agent-sdk-0.2.205/bin/python");

/// Each file with its call's agent, decision and prompt.
fn joined(scratch: &Scratch) -> Vec<String> {
    written(scratch, "agent, decision, (SELECT text FROM prompts WHERE prompts.seq = prompt_seq)")
}

#[test]
fn a_makefile_starts_three_agents_by_name_and_by_path() {
    secluded(|| {
        let scratch = project();
        let touch = |name: &str| format!("touch {name}.txt");
        let claude = claude::model(vec![("the first", vec![bash(&touch("claude"))])]);
        let codex = codex::model(vec![codex::exec("c", json!({"cmd": "mktemp codex-XXXX.log"}))]);
        codex::configure(&scratch, &codex, "");
        let recipes = [
            "git status --short".to_owned(),
            "claude -p 'the first' --allowedTools Bash".to_owned(),
            "codex exec 'the second'".to_owned(),
            format!("{CODEX} exec 'the third'"),
            format!(
                "{GEMINI} -m gemini-2.5-flash --allowed-tools=run_shell_command -p 'the fourth'"
            ),
            "touch done; rm done".to_owned(),
        ];
        scratch.write("Makefile", format!("all:\n\t{}\n", recipes.join("\n\t")));

        let mut command = run(&scratch, &["--agent", "claude"]);
        claude::prepare(&mut command, &scratch, &claude);
        let gemini = gemini::model(vec![gemini::shell(&touch("gemini"))]);
        gemini::prepare(&mut command, &scratch, &gemini, json!({}));
        let folder = |program| Path::new(program).parent().unwrap().display();
        succeed(
            command.env("PATH", format!("{}:{}:{PATH}", folder(CLAUDE), folder(CODEX))).arg("make"),
        );

        let calls = "SELECT tool_calls.agent, text, decision, raw,
                id IN (SELECT tool_call FROM processes WHERE tool_call IS NOT NULL)
            FROM tool_calls JOIN prompts ON prompts.seq = prompt_seq ORDER BY number";
        assert_eq!(
            table(&scratch, calls),
            [
                "claude the first allowed accept config true",
                "codex the second allowed approved Config true",
                "codex the third allowed approved Config true",
                "gemini the fourth allowed accept true",
            ]
        );
        assert_eq!(alarms(&scratch), NOTHING);
    });
}

#[test]
fn two_runs_of_one_agent_stay_apart() {
    secluded(|| {
        let scratch = project();
        // Both have the same ids, and run the same command at the same moment.
        let meet = bash("mktemp met-XXXX; until [ $(ls met-* | wc -l) = 2 ]; do sleep 0.1; done");
        let model = claude::model(vec![
            ("on the left", vec![meet.clone(), bash("touch left.txt")]),
            ("on the right", vec![meet, bash("touch right.txt; rm NOTES.md")]),
        ]);
        let script = format!(
            "claude -p 'on the left' --allowedTools Bash --disallowedTools 'Bash(rm *)' &
            npx --prefix {} --offline claude -p 'on the right' --allowedTools Bash; wait",
            claude::PACKAGE
        );
        succeed(
            claude::prepare(&mut run(&scratch, &[]), &scratch, &model).args(["sh", "-c", &script]),
        );
        assert_eq!(
            joined(&scratch),
            [
                "left.txt claude allowed on the left command",
                "right.txt claude allowed on the right command"
            ]
        );
        let met = "SELECT count(DISTINCT tool_call) FROM processes WHERE argv[1] = 'mktemp'";
        assert_eq!(scratch.value(met), 2);
        assert_eq!(scratch.value("SELECT count(*) FROM tool_calls"), 4);
        assert_eq!(alarms(&scratch), NOTHING);
    });
}

#[test]
fn an_sdk_program_needs_no_wrapper() {
    secluded(|| {
        let scratch = project();
        let calls = vec![bash("touch made.txt"), bash("rm made.txt")];
        let model = claude::model(vec![("the task", calls)]);
        let program = format!(
            "import asyncio, claude_agent_sdk as sdk
async def main():
    options = sdk.ClaudeAgentOptions(
        cli_path='{CLAUDE}', allowed_tools=['Bash'], disallowed_tools=['Bash(rm *)'])
    async for _ in sdk.query(prompt='the task', options=options):
        pass
asyncio.run(main())"
        );
        scratch.write("app.py", program);
        let mut command = run(&scratch, &[]);
        claude::prepare(&mut command, &scratch, &model).env("PATH", PATH);
        succeed(command.args([SDK_PYTHON, "-B", "app.py"]));
        assert_eq!(joined(&scratch), ["made.txt claude allowed the task command"]);
        assert_eq!(
            table(&scratch, "SELECT decision, approver FROM tool_calls"),
            ["allowed rule", "refused rule"]
        );
        assert_eq!(alarms(&scratch), NOTHING);
    });
}
