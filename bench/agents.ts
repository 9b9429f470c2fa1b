// Agents: pods against raw API calls, the writes of a burst, the history of a busy agent, and an idle one.
import { setTimeout as delay } from 'node:timers/promises';
import pLimit from 'p-limit';
import { AGENT_LABEL, agentWorkflowId } from '../src/domain/agents/names.ts';
import { waitUntil } from '../src/sandbox/process/wait.ts';
import { scalableCrd } from '../test/support/manifests.ts';
import { type Benchmark, medians, ratio, type Rig, timed, withRig } from './harness.ts';

type Report = Parameters<Benchmark>[0];

const PODS = '/api/v1/namespaces/default/pods';
const SPEC = { containers: [{ name: 'agent', image: 'example/agent:1' }] };
const namespace = 'default';

const numbered = (count: number) => Array.from({ length: count }, (_, index) => `id-${index}`);
const labelled = (agent: string) => ({ namespace, name: agent, labels: { [AGENT_LABEL]: agent } });
const addTemplate = ({ cluster }: Rig, agent: string) =>
  cluster.admin.create({ apiVersion: 'v1', kind: 'PodTemplate', metadata: labelled(agent), template: { spec: SPEC } });
const idOf = ({ cluster }: Rig, agent: string) => agentWorkflowId(cluster.name, { namespace, agent });

const benchmark: Benchmark = (report) =>
  withRig({}, async (rig) => {
    const crd = scalableCrd({ group: 'kudo.dev', kind: 'Instance' });
    crd.spec.versions[0]!.name = 'v1beta1';
    await rig.cluster.admin.apply(crd);
    const instance = { apiVersion: 'kudo.dev/v1beta1', kind: 'Instance', metadata: labelled('kudo'), spec: {} };
    await waitUntil('Instances were served', () => rig.cluster.admin.create(instance));
    await addTemplate(rig, 'plain');

    await thousandPods(rig, report);
    for (const agent of ['kudo', 'plain']) await burst(rig, agent, report);
    await longLife(rig, report);
    await idle(rig, report);
  });
export default benchmark;

async function thousandPods(rig: Rig, report: Report) {
  const { admin } = rig.cluster;
  const ids = numbered(1000);
  const raw = (call: (id: string) => Promise<unknown>) => pLimit(32).map(ids, call);
  const set = (instances: string[]) => rig.client.agents.set({ namespace, agent: 'plain', instances });
  const noneIsPending = async () => (await admin.list(PODS, { fieldSelector: 'status.phase=Pending' })).length === 0;
  // The kubelet stand-in and the watches finish with one measurement before the next begins.
  const settled = (work: () => Promise<unknown>) => async () => {
    const time = await timed(work);
    do await delay(2000);
    while (!(await noneIsPending()));
    return time;
  };
  const pod = (name: string) => ({ apiVersion: 'v1', kind: 'Pod', metadata: { name }, spec: SPEC });
  const times = await medians(3, {
    rawCreate: settled(() => raw((id) => admin.request('POST', PODS, pod(id)))),
    rawDelete: settled(() => raw((id) => admin.request('DELETE', `${PODS}/${id}`))),
    create: settled(() => set(ids)),
    delete: settled(() => set([])),
  });
  report(ratio('1,000 pods created, against raw calls', times.create, times.rawCreate, 1.5));
  report(ratio('1,000 pods deleted, against raw calls', times.delete, times.rawDelete, 1.5));
}

/** Sends each change as soon as Temporal has the one before, and waits for the last. */
async function change(rig: Rig, agent: string, count: number) {
  for (const id of numbered(count - 1)) await rig.client.agents.signal({ namespace, agent, instances: ['steady', id] });
  await rig.client.agents.set({ namespace, agent, instances: ['steady', 'last'] });
}

async function burst(rig: Rig, agent: string, report: Report) {
  const before = await writes(rig);
  const time = await timed(() => change(rig, agent, 1000));
  const measure = `Writes for a burst of 1,000 changes (${agent === 'kudo' ? 'KUDO' : 'PodTemplate'})`;
  report({ measure, detail: `sent in ${(time / 1000).toFixed(1)} s`, value: (await writes(rig)) - before, limit: 48 });
}

async function longLife(rig: Rig, report: Report) {
  await change(rig, 'kudo', 10_000);
  const lengths = [];
  const query = `WorkflowId = '${idOf(rig, 'kudo')}' AND ExecutionStatus = 'ContinuedAsNew'`;
  for await (const run of rig.client.workflows.temporal.workflow.list({ query })) lengths.push(run.historyLength);
  if (lengths.length === 0) throw new Error('the workflow never continued as new');
  const detail = `events in the longest of ${lengths.length} runs`;
  report({ measure: 'History over 10,000 changes', detail, value: Math.max(...lengths), limit: 4000 });
}

async function idle(rig: Rig, report: Report) {
  const handles = ['kudo', 'plain'].map((agent) => rig.client.workflows.temporal.workflow.getHandle(idOf(rig, agent)));
  const total = async () =>
    (await Promise.all(handles.map((handle) => handle.describe()))).reduce(
      (sum, { historyLength }) => sum + historyLength,
      await writes(rig),
    );
  await delay(2000);
  const before = await total();
  await delay(30_000);
  const value = (await total()) - before;
  report({ measure: 'Writes and history events of two idle agents', detail: 'in 30 s', value, limit: 0 });
}

/** By the API server's own count. The status writes of the kubelet stand-in are left out. */
async function writes({ cluster }: Rig) {
  const lines = String(await cluster.admin.request('GET', '/metrics')).split('\n');
  const write =
    /^apiserver_request_total\{.*resource="(pods|instances|events|configmaps)".*subresource="",verb="(POST|PUT|PATCH|DELETE)"/;
  return lines.filter((line) => write.test(line)).reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
}
