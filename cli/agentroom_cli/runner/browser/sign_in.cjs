// Opens a window in which a person signs in, and prints its cookies and storage once they are done.
const [modules, program, sandbox, earlier, address] = process.argv.slice(2);
const { chromium } = require(require.resolve("playwright-core", { paths: [modules] }));

async function signIn() {
  const browser = await chromium.launch({ executablePath: program, headless: false, chromiumSandbox: Boolean(sandbox) });
  try {
    const context = await browser.newContext({ viewport: null, storageState: earlier || undefined });
    const done = new Promise((resolve) => {
      process.stdin.once("data", resolve).once("end", resolve);
      context.on("page", (page) => page.on("close", () => context.pages().length || resolve()));
    });
    const page = await context.newPage();
    if (address) await page.goto(address);
    await done;
    return JSON.stringify(await context.storageState({ indexedDB: true }));
  } finally {
    await browser.close();
    process.stdin.destroy();
  }
}

signIn().then(console.log, ({ message }) => {
  console.error(message);
  process.exitCode = 1;
});
