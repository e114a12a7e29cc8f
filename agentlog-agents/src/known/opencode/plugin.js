// Reports opencode's prompts, calls and approvals to agentlog. It changes and refuses nothing.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";

const SETUP = __SETUP__;

export const Agentlog = async ({ directory }) => {
  for (const name of (process.env[SETUP.borrowed] ?? "").split(" ")) delete process.env[name];
  delete process.env[SETUP.borrowed];

  // The terminal interface runs plugins in a worker, which has arguments of its own.
  const words = readFileSync("/proc/self/cmdline", "utf8").split("\0");
  const has = (options) => options.some((option) => words.includes(option));
  const approves_all = has(SETUP.approvingOptions);
  const unattended = has(["run"]) && !has(["-i", "--interactive", "--mini"]);

  const parents = new Map();
  const calls = new Map();
  const questions = new Map();
  const root = (session) => (parents.has(session) ? root(parents.get(session)) : session);

  // opencode cuts long text anywhere, and half of a character is not JSON to everyone.
  const whole = (_, value) => (typeof value === "string" ? value.toWellFormed() : value);
  const report = (event, session, fields) => {
    const subagent = parents.has(session) ? session : undefined;
    const message = { event, cwd: directory, conversation: root(session), subagent, ...fields };
    const input = JSON.stringify(message, whole);
    const stdio = ["pipe", "ignore", "ignore"];
    spawnSync(SETUP.program, ["hook", "opencode"], { input, stdio, timeout: 5000 });
  };

  const events = {
    "session.created": ({ info }) => {
      if (info.parentID) parents.set(info.id, info.parentID);
      report("start", info.id, { agent: info.agent });
    },
    "session.idle": ({ sessionID }) => report("stop", sessionID),
    "permission.asked": ({ id, sessionID, permission, patterns, tool }) => {
      if (!tool) return;
      const reason = `${permission}: ${patterns.join(", ")}`;
      report("ask", sessionID, { id: tool.callID, reason, headless: unattended });
      questions.set(id, { sessionID, call: tool.callID, since: performance.now() });
    },
    "permission.replied": ({ requestID, sessionID, reply }) => {
      const question = questions.get(requestID);
      if (!questions.delete(requestID)) return;
      const waited = Math.round(performance.now() - question.since);
      report("answer", sessionID, { id: question.call, reply, waited, unattended, approves_all });
      // opencode applies these two to the other open questions at once, and nobody answers those.
      if (reply !== "once") for (const other of questions.values()) other.since = performance.now();
    },
    // No other event tells of a call that failed or was refused.
    "message.part.updated": ({ part: { type, sessionID, callID: id, tool, state } }) => {
      if (type !== "tool") return;
      const key = `${sessionID} ${id}`;
      if (state.status === "pending" || state.status === "running") {
        if (!calls.has(key)) calls.set(key, false);
        return;
      }
      // A finished call is updated again when the conversation is compacted.
      const announced = calls.get(key);
      if (!calls.delete(key)) return;
      const open = [...questions].filter(([, it]) => `${it.sessionID} ${it.call}` === key);
      for (const [question] of open) questions.delete(question);
      const { output, error } = state;
      const input = announced ? undefined : state.input;
      report("result", sessionID, { id, tool, input, output, error, unanswered: open.length > 0 });
    },
  };

  const hooks = {
    config: () => {
      const inline = JSON.parse(process.env[SETUP.configVariable] ?? "{}");
      const permission = JSON.parse(process.env.OPENCODE_PERMISSION ?? "null");
      report("settings", undefined, { layers: [inline, { permission }] });
    },
    event: ({ event }) => events[event.type]?.(event.properties),
    "chat.message": ({ sessionID }, { parts }) => {
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      if (typed.length) report("prompt", sessionID, { text: typed.map((it) => it.text).join("\n") });
    },
    "tool.execute.before": ({ sessionID, callID: id, tool }, { args }) => {
      calls.set(`${sessionID} ${id}`, true);
      report("call", sessionID, { id, tool, input: args });
    },
    "shell.env": ({ callID }, { env }) => {
      if (callID) env[SETUP.callVariable] = callID;
    },
  };

  // An error in a hook would stop the call.
  const harmless = (hook) => async (input, output) => {
    try {
      hook(input, output);
    } catch {}
  };
  return Object.fromEntries(Object.entries(hooks).map(([name, hook]) => [name, harmless(hook)]));
};
