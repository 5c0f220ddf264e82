import { statSync } from "node:fs";
import { expect } from "@playwright/test";
import { button, link, test } from "./fixtures";

const workflow = `tasks:
  huge:
    shell: |
      echo 'the first line'
      head -c 500000000 < <(yes 'a line of a very long log, and 中文')
      printf '\\n\\033[31mthe last line\\033[0m\\n'
  wide:
    shell: |
      for mark in one two three; do head -c 3000000 /dev/zero | tr '\\0' x; echo "needle $mark"; done
      seq 30000
  ending:
    shell: printf '%0100000d\\nshort\\n' 7
`;

test("a log of 500 MB and one with megabyte lines are read in little memory", async ({ page, server }) => {
  await server.apply("logs", { "big.yaml": workflow });
  const run = await server.ended(await server.start("logs", "big"));
  const log = page.getByRole("log");

  await page.goto(`/runs/${run}?view=jobs&task=huge`);
  await expect(log.locator(".ansi-red")).toHaveText("the last line");
  await expect(log.locator(".ansi-red")).toBeInViewport();
  await button(page, "Go to the start").click();
  await expect(log.getByText("the first line")).toBeInViewport();
  expect(await page.evaluate("performance.memory.usedJSHeapSize")).toBeLessThan(100e6);

  const [download] = await Promise.all([page.waitForEvent("download"), link(page, "Download").click()]);
  const { data } = await server.api.GET("/api/runs/{run}/attempts", {
    params: { path: { run }, query: { task: "huge" } },
  });
  expect(data?.items?.[0]?.log_size).toBeGreaterThan(500e6);
  expect(statSync(await download.path()).size).toBe(data?.items?.[0]?.log_size);

  await link(page, "ending").click();
  await expect(log).toContainText("0007short");

  await link(page, "wide").click();
  await expect(log.getByText("30000")).toBeInViewport();
  await expect(async () => {
    await log.evaluate((box) => box.scrollBy(0, -50_000));
    await expect(log).toContainText("xxxxxxxx", { timeout: 100 });
  }, "scrolling up reads earlier parts").toPass({ intervals: [50] });
  await page.getByLabel("Search the log").fill("NEEDLE");
  for (const mark of ["one", "two"]) {
    await page.keyboard.press("Enter");
    await expect(log).toContainText(`needle ${mark}`);
    await expect(log.locator("mark")).toBeInViewport();
  }
});
