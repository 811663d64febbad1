// Anchorline's plugin for OpenCode. `setup` puts hook.js before it.
import { isMainThread } from "node:worker_threads";

const tools = ["read", "edit", "multiedit", "write", "apply_patch", "bash"];
// The terminal interface runs plugins in a worker. `opencode run` and `opencode serve` do not.
const hasInterface = !isMainThread || process.env.OPENCODE_CLIENT === "desktop";

export const Anchorline = async ({ client, directory }) => {
  const sessions = new Map();

  /** Resolves to what is known of a session. A subagent's session is part of its parent's conversation. */
  async function sessionOf(id) {
    if (sessions.has(id)) return sessions.get(id);
    const { data } = await client.session.get({ path: { id } }).catch(() => ({}));
    const parent = data?.parentID && (await sessionOf(data.parentID));
    // `opencode run` forbids questions, also when it is attached to an interface.
    const isRun = data?.permission?.some((rule) => rule.permission === "question" && rule.action === "deny");
    const { root, isScripted } = parent || { root: id, isScripted: isRun || !hasInterface };
    const session = { id, root, isScripted, unseen: [] };
    if (!sessions.has(id)) sessions.set(id, session);
    return sessions.get(id);
  }

  function send(event, session, fields = {}) {
    return runHook({
      hook_event_name: event,
      session_id: session.root,
      agent_id: session.id === session.root ? undefined : session.id,
      cwd: directory,
      model: session.prompted?.model?.modelID,
      scripted: session.isScripted,
      ...fields,
    });
  }

  async function finishTurn(session) {
    session.isBusy = false;
    const path = { id: session.id };
    const { data } = await client.session.messages({ path, query: { limit: 1 } }).catch(() => ({}));
    // A turn also ends when the person interrupts it, or refuses a tool.
    const last = data?.at(-1)?.info;
    const text = await send("Stop", session, { status: last?.finish === "stop" && !last.error ? "completed" : "aborted" });
    if (!text) return;
    // Without these, OpenCode would go on as its default agent, which may have more rights.
    const { agent, model, variant } = session.prompted;
    const body = { agent, model, variant, parts: [{ type: "text", text }] };
    await client.session.promptAsync({ path, body }).catch(() => {});
  }

  return {
    "chat.message": async ({ sessionID, variant }, { message, parts }) => {
      const session = await sessionOf(sessionID);
      if (session.id !== session.root || !parts.length) return;
      if (!session.prompted) session.unseen.push(await send("SessionStart", session));
      session.prompted = { agent: message.agent, model: message.model, variant };
      session.isBusy = true;
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic).map((part) => part.text);
      const source = session.isCommand ? "system" : undefined;
      session.isCommand = false;
      session.unseen.push(await send("UserPromptSubmit", session, { prompt: typed.join("\n"), prompt_source: source }));
      const text = takeAll(session.unseen);
      // Parts are sorted by their ids.
      const id = `${parts.at(-1).id}n`;
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    },

    // The next message is the command's template, which the person did not type.
    "command.execute.before": async ({ sessionID }) => {
      (await sessionOf(sessionID)).isCommand = true;
    },

    "tool.execute.after": async ({ tool, sessionID, args }, result) => {
      if (!tools.includes(tool)) return;
      const session = await sessionOf(sessionID);
      session.unseen.push(await send("PostToolUse", session, { tool_name: tool, tool_input: args }));
      const text = takeAll(session.unseen);
      if (text) result.output += `\n\n${text}`;
    },

    event: async ({ event }) => {
      const session = sessions.get(event.properties?.sessionID);
      if (!session?.prompted) return;
      if (event.type === "session.idle" && session.isBusy) await finishTurn(session);
      if (event.type === "session.compacted") {
        session.unseen.push(await send("SessionStart", session, { source: "compact" }));
      }
    },

    dispose: async () => {
      const prompted = [...sessions.values()].filter((session) => session.prompted);
      await Promise.all(prompted.map((session) => send("SessionEnd", session)));
    },
  };
};
