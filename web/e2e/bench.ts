// Is run by `go run ./bench console`. Each time is from asking for the address, with an empty cache.
import { expect, type Locator } from "@playwright/test";
import { node, test } from "./fixtures";
import { layered } from "./server";

const repeat = Number(process.env.SEALANE_REPEAT ?? 5);

test("console", async ({ page, server, context }) => {
  const log =
    "tasks: {talk: {shell: \"head -c 1000000000 < <(yes 'a line of a very long log'); echo; echo the last line\"}}\n";
  await server.apply("bench", { "g1000.yaml": layered(1000), "g4000.yaml": layered(4000), "log.yaml": log });
  const devtools = await context.newCDPSession(page);
  const rows = ["| measure | result |", "|---|---|"];

  await page.goto("/");
  await expect(page.getByText("Fires next")).toBeVisible();
  const bytes = await page.evaluate(() =>
    performance.getEntries().reduce((sum, entry) => sum + ((entry as PerformanceResourceTiming).transferSize ?? 0), 0),
  );
  rows.push(`| first load, compressed | ${Math.round(bytes / 1000)} kB |`);

  async function time(name: string, address: string, shown: Locator) {
    const times = [];
    for (let i = 0; i < repeat; i++) {
      await page.goto("about:blank");
      await devtools.send("Network.clearBrowserCache");
      await page.goto(address, { waitUntil: "commit" });
      // Asks at every frame, as a locator's own waiting backs off by half seconds.
      while (!(await shown.isVisible())) await page.evaluate(() => new Promise(requestAnimationFrame));
      times.push(await page.evaluate(() => performance.now()));
    }
    rows.push(`| ${name} | ${Math.round(times.toSorted((a, b) => a - b)[repeat >> 1] ?? 0)} ms |`);
  }
  for (const tasks of [1000, 4000]) {
    await time(`editor, ${tasks} tasks`, `/projects/bench/workflows/g${tasks}`, node(page, "t0"));
    await time(
      `run's graph, ${tasks} tasks`,
      `/runs/${await server.ended(await server.start("bench", `g${tasks}`))}`,
      node(page, "t0"),
    );
  }
  await time(
    "end of a 1 GB log",
    `/runs/${await server.ended(await server.start("bench", "log"))}?view=jobs&task=talk`,
    page.getByText("the last line"),
  );
  console.log(rows.join("\n"));
});
