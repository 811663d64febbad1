// Anchorline's extension for pi. `setup` puts hook.js before it.
const tools = ["read", "edit", "write", "bash"];

function send(event, context, fields = {}) {
  return runHook({
    hook_event_name: event,
    session_id: context.sessionManager.getSessionId(),
    transcript_path: context.sessionManager.getSessionFile(),
    cwd: context.cwd,
    model: context.model?.id,
    scripted: context.mode !== "tui",
    ...fields,
  });
}

export default function (pi) {
  const unseen = [];
  let input;

  pi.on("session_start", async (_event, context) => {
    unseen.push(await send("SessionStart", context));
  });

  // After either, the notes that were shown may no longer be in the context.
  for (const name of ["session_compact", "session_tree"]) {
    pi.on(name, async (_event, context) => {
      unseen.push(await send("SessionStart", context, { source: "compact" }));
    });
  }

  // Only here is the prompt as it was typed, before skills and templates are expanded.
  pi.on("input", (event) => {
    if (!event.streamingBehavior) input = event;
  });

  pi.on("before_agent_start", async (event, context) => {
    const isTyped = input && input.source !== "extension" && event.messageType !== "custom";
    const fields = isTyped ? { prompt: input.text } : { prompt: event.prompt, prompt_source: "system" };
    input = undefined;
    unseen.push(await send("UserPromptSubmit", context, fields));
    const content = takeAll(unseen);
    if (content) return { message: { customType: "anchorline", content, display: false } };
  });

  pi.on("tool_result", async (event, context) => {
    if (tools.includes(event.toolName)) {
      unseen.push(await send("PostToolUse", context, { tool_name: event.toolName, tool_input: event.input }));
    }
    // The result of a nested call goes to the calling tool, and not to the model.
    const text = event.parentToolCallId ? "" : takeAll(unseen);
    // pi drops the structured content unless it is returned with the new content.
    if (text) return { content: [...event.content, { type: "text", text }], structuredContent: event.structuredContent };
  });

  pi.on("agent_before_settle", async (event, context) => {
    const content = await send("Stop", context, { status: event.outcome });
    if (!content) return;
    const entry = { type: "custom_message", customType: "anchorline", content, display: true };
    return { entries: [...event.entries, entry], continue: true };
  });

  pi.on("session_shutdown", async (event, context) => {
    if (event.reason !== "reload") await send("SessionEnd", context);
  });
}
