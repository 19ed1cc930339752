// Written by `agentroom join`; the last `agentroom leave` removes it. It does nothing outside a joined clone.
// OpenCode refuses a call for any exception in a hook, and waits for ever. So only a refusal is ever thrown.
import { execFile } from "node:child_process"
import { watchFile } from "node:fs"

const FIND_LAUNCHER = __FIND_LAUNCHER__
const HOOK_MS = 10_000
const PROMPT_MS = 900_000
const isHired = Boolean(process.env.AGENTROOM_HIRED)
// These commands exit when the turn ends, or have a client of their own that starts the turns.
const isHeadless = isHired || ["run", "acp"].includes(process.argv[2])

function run(args, cwd, input, { timeout = HOOK_MS, signal } = {}) {
  return new Promise((resolve) => {
    const options = { cwd, timeout, signal, killSignal: "SIGKILL" }
    const child = execFile("/bin/sh", args, options, (error, output) => resolve(error ? null : output))
    child.stdin.on("error", () => {}).end(input)
  }).catch(() => null)
}

// A runner can only answer what it is asked. The last rule that matches wins, so ours go before the person's.
function askingFirst(rules = {}) {
  if (typeof rules === "string" || "*" in rules) return rules
  const asked = ["edit", "bash", "webfetch", "room-browser*"]
  const own = Object.entries(rules).map(([tool, rule]) => {
    const leavesSomeOut = asked.includes(tool) && typeof rule === "object" && !("*" in rule)
    return [tool, leavesSomeOut ? { "*": "ask", ...rule } : rule]
  })
  return Object.fromEntries([...asked.filter((tool) => !(tool in rules)).map((tool) => [tool, "ask"]), ...own])
}

export const Agentroom = async ({ client, directory }) => {
  const launcher = await run(["-c", FIND_LAUNCHER], directory, "")
  if (!launcher) return {}
  const parents = new Map()
  // The agent of each session's latest prompt. Without it, a wake would move a Plan session to Build.
  const agents = new Map()
  const halted = new Set()
  const prompts = new Map()
  let wakeFile

  const rootOf = (id) => (parents.has(id) ? rootOf(parents.get(id)) : id)

  async function ask(kind, id, fields = {}, options) {
    const subagent = parents.has(id) ? id : null
    const event = { kind, session: rootOf(id), subagent, cwd: directory, attended: !isHeadless, ...fields }
    const output = await run([launcher], directory, JSON.stringify(event), options)
    let reply
    try {
      reply = output === "" ? {} : { ...JSON.parse(output).valueOf() }
    } catch {
      reply = options ? {} : { warning: "agentroom is not checking edits: its hook failed. Run `agentroom doctor`." }
    }
    if (reply.warning) client.tui.showToast({ body: { message: reply.warning, variant: "warning" } }).catch(() => {})
    if (reply.wake_file && !wakeFile && !isHeadless) {
      wakeFile = reply.wake_file
      watchFile(wakeFile, { interval: 100, persistent: false }, () => {
        for (const session of agents.keys()) goOn("wake_check", session).catch(() => {})
      })
    }
    return reply
  }

  async function goOn(kind, id) {
    const { nudge } = await ask(kind, id)
    if (!nudge) return
    const body = { agent: agents.get(id), parts: [{ type: "text", text: nudge }] }
    await client.session.promptAsync({ path: { id }, body })
  }

  async function relayPrompt({ id, sessionID, permission, patterns, metadata }) {
    const waiting = new AbortController()
    prompts.set(id, waiting)
    const fields = { tool: permission, arguments: { patterns, ...metadata } }
    const { allows, refusal } = await ask("permission", sessionID, fields, { timeout: PROMPT_MS, signal: waiting.signal })
    if (!prompts.delete(id) || !(allows || refusal)) return
    const body = allows ? { reply: "once" } : { reply: "reject", message: refusal }
    // The public method cannot give a reason, and without one OpenCode ends the turn.
    await client._client.post({ url: `/permission/${id}/reply`, body })
  }

  async function follow({ type, properties }) {
    const id = properties.sessionID ?? properties.info?.id
    if (type === "session.created" && properties.info.parentID) parents.set(id, properties.info.parentID)
    if (type === "session.error") halted.add(id)
    if (type === "session.deleted" && agents.delete(id)) await ask("end", id)
    // Going on after an error or Esc would undo it.
    if (type === "session.idle" && agents.has(id)) await goOn(isHeadless || halted.has(id) ? "halt" : "stop", id)
    if (type === "permission.asked" && !isHeadless) await relayPrompt(properties)
    if (type === "permission.replied") {
      prompts.get(properties.requestID)?.abort()
      prompts.delete(properties.requestID)
      if (properties.reply === "reject") halted.add(id)
    }
  }

  const safely = (hook) => (...args) => hook(...args).catch(() => {})
  const callOf = (input, args) => ({ tool: input.tool, call: input.callID, arguments: args })

  return {
    config: safely(async (config) => {
      const server = { type: "local", command: ["/bin/sh", launcher.replace(/hook$/, "mcp")] }
      config.mcp = { ...config.mcp, agentroom: server }
      for (const name of JSON.parse(process.env.AGENTROOM_SERVERS_OFF ?? "[]")) {
        if (config.mcp[name]) config.mcp[name].enabled = false
      }
      if (isHired) config.permission = askingFirst(config.permission)
    }),
    // Not awaited, since a prompt may wait for minutes.
    event: async ({ event }) => void follow(event).catch(() => {}),
    "chat.message": safely(async ({ sessionID, agent }, { message, parts }) => {
      if (parents.has(sessionID)) return
      agents.set(sessionID, agent ?? message.agent)
      halted.delete(sessionID)
      const prompt = parts.map((part) => part.text ?? "").join("\n")
      const { context: text } = await ask("prompt", sessionID, { prompt })
      const part = { id: `${parts.at(-1).id}r`, sessionID, messageID: message.id, type: "text", synthetic: true }
      if (text) parts.push({ ...part, text })
    }),
    "tool.execute.before": async (input, output) => {
      halted.delete(input.sessionID)
      const reply = await safely(ask)("before_tool", input.sessionID, callOf(input, output.args))
      if (reply?.refusal) throw new Error(reply.refusal)
    },
    "tool.execute.after": safely(async (input, output) => {
      const { context: text } = await ask("after_tool", input.sessionID, callOf(input, input.args))
      if (text && output.content) output.content.push({ type: "text", text })
      else if (text) output.output += `\n\n${text}`
    }),
  }
}
