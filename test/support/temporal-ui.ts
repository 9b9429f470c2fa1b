// The Temporal UI in a real browser.
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';
import { sandbox } from './sandbox.ts';

export const CHROMIUM = (process.env.PATH ?? '')
  .split(delimiter)
  .flatMap((folder) => ['chromium', 'chromium-browser', 'google-chrome'].map((name) => join(folder, name)))
  .find((path) => existsSync(path));

/** The browser reaches the sandbox's UI and nothing else. With UI_SCREENSHOTS, each page is saved there. */
export async function openUi(namespace: string) {
  const { uiUrl } = sandbox.temporal;
  const browser = await chromium.launch({
    executablePath: CHROMIUM,
    args: ['--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
  });
  const context = await browser.newContext({ viewport: { width: 1280, height: 1100 }, timezoneId: 'UTC' });
  const page = await context.newPage();
  const open = (id: string, tab: string) =>
    page.goto(`${uiUrl}/namespaces/${namespace}/workflows/${encodeURIComponent(id)}/${tab}`);
  return {
    page,
    open,
    async save(name: string) {
      const folder = process.env.UI_SCREENSHOTS;
      if (folder) await page.screenshot({ path: join(folder, `${name}.png`) });
    },
    close: () => browser.close(),
  };
}
