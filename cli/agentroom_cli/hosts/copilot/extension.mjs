// Written by `agentroom join`. It lets the room wake an idle Copilot CLI, which loads it under --experimental.
import { joinSession } from "@github/copilot-sdk/extension"
import { execFile } from "node:child_process"
import { watchFile } from "node:fs"

const HOOK = __HOOK__
const session = await joinSession({})

function ask(event) {
  return new Promise((resolve) => {
    const options = { env: { ...process.env, AGENTROOM_EVENT: event, AGENTROOM_LISTENS: "1" }, timeout: 10_000 }
    const child = execFile("/bin/sh", ["-c", HOOK], options, (_, output) => resolve(output))
    child.stdin.on("error", () => {}).end(JSON.stringify({ sessionId: session.sessionId, cwd: process.cwd() }))
  })
    .then(JSON.parse)
    .catch(() => ({}))
}

// Only once a prompt has made this session an agent's does the link name the file.
let wakeFile
session.on("assistant.turn_start", async () => {
  const { wake_file: named } = await ask("listen")
  if (wakeFile || !named) return
  wakeFile = named
  watchFile(wakeFile, { interval: 100 }, async () => {
    const { nudge } = await ask("wakeCheck")
    if (nudge) await session.send({ prompt: nudge }).catch(() => {})
  })
})

// Esc runs no hook.
session.on("abort", () => ask("idle"))
