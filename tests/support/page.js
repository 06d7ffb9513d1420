// Steps that the tests of both pages take.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

/** The test fails if the page, or one that it opens, throws. */
export async function openPage(t, browser, url) {
  const context = await browser.newContext({ viewport: { width: 1280, height: 900 } });
  context.setDefaultTimeout(30_000);
  const errors = [];
  context.on("weberror", (error) => errors.push(error.error()));
  t.after(async () => {
    await context.close();
    assert.deepEqual(errors, []);
  });
  const page = await context.newPage();
  await page.goto(url);
  return page;
}

export const shows = (page, selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
export const press = (page, name) => page.getByRole("button", { name, exact: true }).first().click();
export const choose = (page, name, label) => page.getByRole("combobox", { name }).selectOption({ label });

export async function downloaded(page, act) {
  const [download] = await Promise.all([page.waitForEvent("download"), act()]);
  return readFileSync(await download.path(), "utf8");
}
