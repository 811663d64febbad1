// Anchorline's extension for pi. `anchorline setup pi` writes this file, and overwrites any edit.
import { execFile } from "node:child_process";

const [program, ...words] = ["anchorline", "hook", "pi"];
const tools = ["read", "edit", "write", "bash"];

/** Resolves to what the agent should see, and to "" on any failure. */
function send(event, context, fields = {}) {
  return new Promise((resolve) => {
    const payload = {
      hook_event_name: event,
      session_id: context.sessionManager.getSessionId(),
      transcript_path: context.sessionManager.getSessionFile(),
      cwd: context.cwd,
      model: context.model?.id,
      ...fields,
    };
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

export default function (pi) {
  let introduction = "";

  pi.on("session_start", async (_event, context) => {
    introduction = await send("SessionStart", context);
  });

  pi.on("session_compact", async (_event, context) => {
    introduction = await send("SessionStart", context, { source: "compact" });
  });

  pi.on("before_agent_start", async (event, context) => {
    const content = `${introduction}\n${await send("UserPromptSubmit", context, { prompt: event.prompt })}`.trim();
    introduction = "";
    if (content) return { message: { customType: "anchorline", content, display: false } };
  });

  pi.on("tool_result", async (event, context) => {
    if (!tools.includes(event.toolName)) return;
    const text = await send("PostToolUse", context, { tool_name: event.toolName, tool_input: event.input });
    if (text) return { content: [...event.content, { type: "text", text }] };
  });

  pi.on("agent_before_settle", async (event, context) => {
    const content = await send("Stop", context);
    if (!content) return;
    const entry = { type: "custom_message", customType: "anchorline", content, display: true };
    return { entries: [...event.entries, entry], continue: true };
  });

  pi.on("session_shutdown", async (event, context) => {
    if (event.reason !== "reload") await send("SessionEnd", context);
  });
}
