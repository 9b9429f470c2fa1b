// What someone on call sees, in real Chromium. UI_SCREENSHOTS names a folder to save the pages in.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { useInstall } from '../support/install.ts';
import { deployment, hpa } from '../support/manifests.ts';
import { admin, newNamespace } from '../support/sandbox.ts';
import { CHROMIUM, openUi } from '../support/temporal-ui.ts';

const HOSTILE = '`x` **b** [l](/l) ![i](/i) <img src=/i onerror=alert(1)> & | \n# h \u001b[2J\u2028';
const AS_TEXT = String.raw`'x' **b** [l](/l) ![i](/i) <img src=/i onerror=alert(1)> & ¦ \u000a# h \u001b[2J`;

if (CHROMIUM === undefined) process.stderr.write('Skipped the test of the Temporal UI: Chromium is not installed.\n');

describe.skipIf(CHROMIUM === undefined)('the Temporal UI', () => {
  const install = useInstall();
  let ui: Awaited<ReturnType<typeof openUi>>;
  let namespace: string;

  beforeAll(async () => {
    [ui, namespace] = await Promise.all([openUi(install.env.TEMPORAL_NAMESPACE!), newNamespace()]);
    for (const name of ['web', 'api']) await admin.create(deployment({ namespace, name, replicas: 3 }));
    await admin.create(hpa({ namespace, name: 'api', min: 2, max: 10 }));
  });
  afterAll(() => ui?.close());

  async function open(id: string, tab: string) {
    const { runId } = await install.client.workflows.temporal.workflow.getHandle(id).describe();
    await ui.open(id, `${runId}/${tab}`);
  }

  /** The UI renders each piece of Markdown in a frame. */
  async function expectMetadata(id: string, ...wanted: string[]) {
    await open(id, 'user-metadata');
    const frames = () => ui.page.frames().slice(1);
    const missing = async () => {
      const text = (await Promise.all(frames().map((frame) => frame.locator('main').allInnerTexts()))).join('\n');
      return wanted.filter((part) => !text.includes(part));
    };
    await expect.poll(missing, { timeout: 60_000, interval: 500 }).toEqual([]);
    for (const frame of frames()) expect(await frame.locator('main :is(a, img, h1, script)').count()).toBe(0);
    await ui.save(id.replaceAll('/', '-'));
  }

  test('a policy says what holds, who asked, what changed and what comes next', async () => {
    const [from, until] = [-1, 1].map((hours) => new Date(Date.now() + hours * 3_600_000).toISOString());
    const windows = [{ name: 'sale [l](/l)', from, until, atLeast: 5 }];
    const spec = { timeZone: 'Europe/Berlin', targets: [{ namespace, kind: 'deploy', name: 'web' }], windows };
    const manifest = {
      apiVersion: 'kubetide.dev/v1',
      kind: 'ScalingPolicy',
      metadata: { name: 'shop' },
      spec,
    } as const;
    await install.client.policies.apply(manifest, { by: 'alice', reason: HOSTILE });
    await expect.poll(() => install.client.policies.status('shop')).toMatchObject({ settled: true });
    await expectMetadata(
      'policy/shop',
      'Now: sale [l](/l) (at least 5)',
      `Next: from ${until!.slice(0, 10)} ${until!.slice(11, 16)}`,
      'Applied by alice',
      AS_TEXT,
      `${namespace}/Deployment/web: 3 → 5`,
      `Scales deploy/web in ${namespace}`,
    );
    await open('policy/shop', 'timeline');
    await ui.page.getByText('Hold sale [l](/l) (at least 5) in').first().waitFor({ timeout: 60_000 });
  });

  test('a resize tells its story after it has closed, and its request without a worker', async () => {
    const { changes } = install.client;
    const id = 'resize/api';
    await changes.resizeHpa({ namespace, name: 'api', min: 8, for: '1h', by: 'bob', reason: HOSTILE }, { id });
    await changes.extend(id, { for: '2h', by: 'carol' });
    await expectMetadata(id, 'Asked: min 8 until', 'Extended by carol', `kubetide revert ${id}`, '2 to 10 → 8 to 10');

    // Such a reason is in the ledger too, where a guard has to match it.
    expect(await changes.revert(id, { by: 'dan' })).toMatchObject({
      targets: [{ outcome: 'changed', after: { min: 2 } }],
    });
    await changes.ended(id);
    await expectMetadata(id, 'Requested by bob', 'Reverted early by dan', 'this change is over');
    await install.worker.kill();
    await expectMetadata(id, 'to min 8 for 1h', 'Started by: bob', `Why: ${AS_TEXT}`);
  });
});
