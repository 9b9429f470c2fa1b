// 10,000 Deployments of 10 kB: the time for each, an urgent resize meanwhile, memory, and quiet afterwards.
import { setTimeout as delay } from 'node:timers/promises';
import https from 'node:https';
import { hpa } from '../test/support/manifests.ts';
import { type Benchmark, median, medians, memoryOf, ratio, type Rig, timed, withRig } from './harness.ts';
import { BARE, Fleet } from './support/fleet.ts';

const BYTES = 10_000;
const IDLE = 45_000;

const benchmark: Benchmark = (report) =>
  withRig(BARE, async (rig) => {
    const small = await new Fleet(rig, 'small', 1000).create(BYTES);
    const { thousand } = await medians(1, {
      thousand: () => small.quiet().then(() => small.atEdge('sleep', [undefined], 25_000)),
    });
    await small.quiet();

    const large = await new Fleet(rig, 'large', 10_000).create(BYTES);
    await rig.cluster.admin.create(hpa({ namespace: 'default', name: 'urgent', min: 1, max: 100 }));
    let min = 1;
    const resize = () =>
      timed(() => rig.client.changes.resizeHpa({ namespace: 'default', name: 'urgent', min: ++min }));
    await large.quiet();
    const { idle } = await medians(9, { idle: resize });

    const busy: number[] = [];
    const resizeMeanwhile = async () => {
      for (let count = 0; count < 9; count++) busy.push(await delay(2000).then(resize));
    };
    const tenThousand = await large.atEdge('sleep', [undefined], 10_000, () => void resizeMeanwhile());
    report(ratio('10,000 Deployments, time per object, against 1,000', tenThousand / 10_000, thousand / 1000, 1.2));
    report(ratio('an urgent resizeHpa meanwhile, against idle', median(busy), idle, 5));

    await large.quiet();
    const history = async () =>
      (await rig.client.workflows.temporal.workflow.getHandle('policy/large-0').describe()).historyLength;
    const [requestsBefore, eventsBefore] = [await requests(rig), await history()];
    await delay(IDLE);
    const detail = `in ${IDLE / 1000} s, with 11,000 held`;
    report({
      measure: 'idle: requests other than watch renewals',
      value: (await requests(rig)) - requestsBefore,
      limit: 0,
      detail,
    });
    report({ measure: 'idle: history events', value: (await history()) - eventsBefore, limit: 0, detail });
    const { pid } = rig.worker;
    report({
      measure: 'worker memory at its peak',
      value: memoryOf(pid, 'peak'),
      unit: ' MB',
      limit: 400,
      detail: `${memoryOf(pid).toFixed(0)} MB when idle afterwards`,
    });
  });

/** The API server's own count, for the groups that kubetide uses. */
async function requests({ cluster: { server, token, caPem } }: Rig): Promise<number> {
  const response = await new Promise<AsyncIterable<Buffer>>((resolve, reject) =>
    https
      .get(`${server}/metrics`, { ca: caPem, headers: { Authorization: `Bearer ${token}` } }, resolve)
      .on('error', reject),
  );
  let text = '';
  for await (const chunk of response) text += chunk.toString();
  const counted = text
    .split('\n')
    .filter(
      (line) =>
        /^apiserver_request_total.*(group="(apps|autoscaling|batch)"|resource="events"|subresource="\/?apis?")/.test(
          line,
        ) && !line.includes('WATCH'),
    );
  return counted.reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
}

export default benchmark;
