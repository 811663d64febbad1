// `anchorline setup` writes this file, and overwrites any edit.
import { execFile } from "node:child_process";

const [program, ...words] = ["anchorline", "hook", "AGENT"];

/** Runs the hook. Resolves to what the agent should see, and to "" on any failure. */
function runHook(payload) {
  return new Promise((resolve) => {
    const child = execFile(program, words, { timeout: 2000 }, (_error, output) => {
      try {
        const reply = JSON.parse(output);
        resolve(reply.reason ?? reply.hookSpecificOutput.additionalContext);
      } catch {
        resolve("");
      }
    });
    child.stdin.on("error", () => {}).end(JSON.stringify(payload));
  }).catch(() => "");
}

/** Empties a list of the hook's replies, and returns them as one text. */
function takeAll(replies) {
  return replies.splice(0).filter(Boolean).join("\n");
}
