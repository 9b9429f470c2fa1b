// What a newcomer does. With UI_SCREENSHOTS, the page is saved there.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { chromium } from 'playwright-core';
import { expect, onTestFinished, test } from 'vitest';
import { reapOnExit } from '../../../src/sandbox/process/reaper.ts';
import { CHROMIUM } from '../../support/temporal-ui.ts';
import { CLI } from '../../support/worker.ts';

test.skipIf(CHROMIUM === undefined)('in a browser, the link of dev --waker turns into the application', async () => {
  const dev = spawn(process.execPath, [CLI, 'dev', '--waker'], { stdio: ['ignore', 'pipe', 'inherit'] });
  const exited = once(dev, 'exit').finally(reapOnExit(dev.pid!));
  let printed = '';
  dev.stdout.setEncoding('utf8').on('data', (text) => (printed += text));
  await expect.poll(() => printed, { timeout: 120_000 }).toMatch(/Open http/);

  const args = ['--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'];
  const browser = await chromium.launch({ executablePath: CHROMIUM, args });
  onTestFinished(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 720, height: 400 } });
  const response = await page.goto(/Open (\S+)/.exec(printed)![1]);
  expect([response!.status(), await page.title()]).toEqual([503, 'Waking preview']);
  await page.getByText('✓ ready').waitFor();
  if (process.env.UI_SCREENSHOTS) await page.screenshot({ path: join(process.env.UI_SCREENSHOTS, 'waking.png') });
  await page.getByText('Hello from preview').waitFor();

  dev.kill('SIGINT');
  expect(await exited).toEqual([0, null]);
});
