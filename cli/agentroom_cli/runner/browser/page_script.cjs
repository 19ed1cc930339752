// Playwright's MCP server runs this for each page, before it uses the page. It asks the runner before any tab
// goes to a site, and gives the runner pictures. Each connection carries one JSON message each way.
const { rmSync } = require("node:fs");
const { connect, createServer } = require("node:net");
const { json } = require("node:stream/consumers");

const { AGENTROOM_SITES: sites, AGENTROOM_PICTURES: pictures, AGENTROOM_PROFILE: profile } = process.env;
const MOST_BYTES = Number(process.env.AGENTROOM_PICTURE_BYTES);
const PICTURE_MS = 1500;
const guarded = new WeakMap();
const sessions = new WeakMap();
// The one that the agent is on comes last.
let pages = [];
let navigating = 0;

// It listens to the whole browser, since a page's own routes miss redirects and a new window's first request.
async function guard(browser) {
  const session = await browser.newBrowserCDPSession();
  session.on("Fetch.requestPaused", ({ requestId, request, frameId }) => {
    decide(session, request.url, frameId)
      .then((refusal) => {
        if (!refusal) return session.send("Fetch.continueRequest", { requestId });
        const responseHeaders = [{ name: "Content-Type", value: "text/html; charset=utf-8" }];
        const body = Buffer.from(refusal).toString("base64");
        return session.send("Fetch.fulfillRequest", { requestId, responseCode: 403, responseHeaders, body });
      })
      .catch(() => session.send("Fetch.failRequest", { requestId, errorReason: "BlockedByClient" }).catch(() => {}));
  });
  await session.send("Fetch.enable", { patterns: [{ resourceType: "Document" }] });
}

async function decide(session, address, frameId) {
  // A tab's own frame has the id of its target.
  const { targetInfos } = await session.send("Target.getTargets");
  if (!targetInfos.some(({ type, targetId }) => type === "page" && targetId === frameId)) return "";
  // The server gives up on a click after 5 s, so only an address that the agent opens can wait for a person.
  const visit = { profile, address, can_wait: navigating > 0 };
  return (await json(connect(sites).end(JSON.stringify(visit)))).refusal;
}

async function pictureOf(page) {
  if (!sessions.has(page)) sessions.set(page, await page.context().newCDPSession(page));
  for (const quality of [60, 25, 5]) {
    const { data } = await sessions.get(page).send("Page.captureScreenshot", { format: "jpeg", quality });
    if (Buffer.byteLength(data, "base64") <= MOST_BYTES) return data;
  }
}

async function look() {
  const page = (pages = pages.filter((each) => !each.isClosed())).at(-1);
  if (!page) return null;
  const late = new Promise((resolve) => setTimeout(resolve, PICTURE_MS));
  const picture = await Promise.race([pictureOf(page).catch(() => {}), late]);
  return { address: page.url(), picture };
}

rmSync(pictures, { force: true });
createServer(async (runner) => runner.on("error", () => {}).end(JSON.stringify(await look())))
  .listen(pictures)
  .unref();

exports.default = async ({ page }) => {
  const browser = page.context().browser();
  if (!guarded.has(browser)) guarded.set(browser, guard(browser));
  await guarded.get(browser);
  // The server stays on its tab when a page opens a window, and does not tell this script which tab it is on.
  const show = () => (pages = [...pages.filter((each) => each !== page), page]);
  if (await page.opener()) pages.unshift(page);
  else show();
  const [goto, bringToFront] = [page.goto.bind(page), page.bringToFront.bind(page)];
  page.bringToFront = () => (show(), bringToFront());
  page.goto = (...given) => (navigating++, goto(...given).finally(() => navigating--));
};
