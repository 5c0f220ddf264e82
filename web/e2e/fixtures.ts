import { AxeBuilder } from "@axe-core/playwright";
import { test as base, expect, type Locator, type Page } from "@playwright/test";
import { Server } from "./server";

export const administrator = { name: "admin", password: "correct horse battery" };

interface Options {
  /** The statuses that the test provokes. The browser reports each as an error, and no other error may occur. */
  refusals: number[];
  signedIn: boolean;
}

export const test = base.extend<Options & { server: Server }>({
  refusals: [[], { option: true }],
  signedIn: [true, { option: true }],
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
  server: async ({}, use) => {
    const server = await Server.start();
    await use(server);
    await server.stop();
  },
  baseURL: ({ server }, use) => use(server.url),
  context: async ({ context, server, refusals, signedIn }, use) => {
    const errors: string[] = [];
    context.on("weberror", (error) => errors.push(String(error.error().stack)));
    context.on(
      "request",
      (request) =>
        /^(data|blob):/.test(request.url()) ||
        request.url().startsWith(server.url) ||
        errors.push(`asked for ${request.url()}`),
    );
    context.on("console", (message) => {
      const expected = refusals.some((status) => message.text().includes(`responded with a status of ${status}`));
      if (message.type() === "error" && !expected) errors.push(`${message.text()} at ${message.location().url}`);
    });
    if (signedIn)
      await context.request.post("/api/setup", {
        data: { ...administrator, secret: server.setupLink.split("#")[1], cookie: true },
        failOnStatusCode: true,
      });
    await use(context);
    expect(errors).toEqual([]);
  },
});

export async function expectAccessible(page: Page) {
  const { violations } = await new AxeBuilder({ page }).setLegacyMode().analyze();
  const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  expect
    .soft(
      serious.flatMap(({ id, nodes }) =>
        nodes.map(({ html, failureSummary }) => `${page.url()} ${id}: ${html} ${failureSummary}`),
      ),
    )
    .toEqual([]);
}

export const button = (within: Page | Locator, name: string) => within.getByRole("button", { name, exact: true });
export const link = (within: Page | Locator, name: string) => within.getByRole("link", { name, exact: true });
export const dialog = (page: Page) => page.getByRole("dialog");
export const node = (page: Page, name: string) => page.locator(`.react-flow__node[data-id="${name}"]`);
export const canvas = (page: Page) => page.locator(".react-flow__pane");

export async function createProject(page: Page, name: string) {
  await link(page.getByRole("navigation", { name: "Main" }), "Projects").click();
  await button(page, "Create project").click();
  await dialog(page).getByLabel("Name").fill(name);
  await dialog(page).getByLabel("Description").fill("Made in a test");
  await button(dialog(page), "Create").click();
  await expect(page.getByRole("heading", { name, exact: true })).toBeVisible();
}
