#!/usr/bin/env node
// agent_sdk.mjs PROMPT [OPTION...]: Gives the prompt to the Claude Agent SDK, with its agent under
// `safehouse run OPTION...`, and then lists what that session was refused. See docs/api.md.
import { execFileSync, spawn } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

import { query } from "@anthropic-ai/claude-agent-sdk";

// The SDK steers Claude Code through variables, which a session's clean environment would drop.
// It keeps the entry point's value if this program already has one.
/** @param {Record<string, string | undefined>} env */
function variablesOfSdk(env) {
  return Object.keys(env).filter(
    (name) => env[name] !== process.env[name] || name === "CLAUDE_CODE_ENTRYPOINT",
  );
}

/**
 * @param {string[]} runOptions
 * @returns {import("@anthropic-ai/claude-agent-sdk").Options["spawnClaudeCodeProcess"]}
 */
function spawnConfined(runOptions) {
  return ({ command, args, cwd, env, signal }) =>
    spawn(
      "safehouse",
      ["run", "--env-pass", variablesOfSdk(env).join(","), ...runOptions, "--", command, ...args],
      { cwd, env, signal, stdio: ["pipe", "pipe", "inherit"] },
    );
}

/** @param {string} session */
function denialsOf(session) {
  const lines = execFileSync("safehouse", ["denials", "--json", "--session", session], {
    encoding: "utf8",
    maxBuffer: Infinity,
  });
  return lines.split("\n").filter(Boolean).map((line) => JSON.parse(line));
}

// A session chooses its paths and its words, so they may hold commands for a terminal.
/** @param {string} text */
function escaped(text) {
  return text.replace(/\p{C}/gu, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}

/**
 * @param {string} prompt
 * @param {string[]} runOptions
 */
async function runAgent(prompt, runOptions) {
  /** @type {import("@anthropic-ai/claude-agent-sdk").Options} */
  const options = {
    pathToClaudeCodeExecutable: "claude",
    spawnClaudeCodeProcess: spawnConfined(runOptions),
    // Safehouse decides what the agent may do, so Claude Code need not ask.
    permissionMode: "bypassPermissions",
    allowDangerouslySkipPermissions: true,
  };
  for await (const message of query({ prompt, options })) {
    if (message.type !== "result") continue;
    const text = message.subtype === "success" ? message.result : message.subtype;
    console.log(text.split("\n").map(escaped).join("\n"));
    if (message.is_error) process.exitCode = 1;
  }
}

const [prompt, ...runOptions] = process.argv.slice(2);
if (!prompt) {
  console.error("usage: agent_sdk.mjs PROMPT [OPTION OF safehouse run...]");
  process.exit(2);
}

const folder = mkdtempSync(join(tmpdir(), "safehouse-sdk-"));
const idFile = join(folder, "id");
try {
  // The folder is closed to the session, which could otherwise write another session's id there.
  await runAgent(prompt, ["--id-file", idFile, "--deny", folder, ...runOptions]);
} catch (error) {
  console.error(`agent_sdk.mjs: ${escaped(error instanceof Error ? error.message : String(error))}`);
  process.exitCode = 1;
}
// There is no id if Safehouse refused the launch.
const session = existsSync(idFile) ? readFileSync(idFile, "utf8").trim() : "";
rmSync(folder, { recursive: true });

for (const denial of session ? denialsOf(session) : []) {
  const verdict = denial.refused ? "Refused" : "Reported";
  const what = `${denial.operation} ${denial.target} (${denial.action}, by ${denial.process})`;
  console.log(`${verdict}: ${escaped(what)}`);
  console.log(`  fix: ${escaped(denial.fix)}`);
}
