import { describe, expect, test } from 'vitest';
import { podMetrics } from '../../../src/sandbox/kubernetes/pod-metrics.ts';
import { nextStep, podSchema } from '../../../src/sandbox/kubernetes/pod-status.ts';

const NOW = new Date('2027-01-04T10:00:00.250Z');

const pod = (annotations, status = { phase: 'Pending' }) =>
  podSchema.parse({
    metadata: { name: 'web', namespace: 'shop', uid: '1', resourceVersion: '1', annotations },
    spec: { containers: [{ name: 'app' }, { name: 'proxy' }] },
    status,
  });

describe('the kubelet stand-in', () => {
  const ready = (value) => ({ 'sandbox.kubetide.dev/ready': value });

  test.each([
    [{}, 0, 'Running', undefined, undefined],
    [ready(' Never '), 1e9, 'Pending', 'ImagePullBackOff', undefined],
    [ready('5s'), 2000, 'Pending', 'ContainerCreating', 3000],
    [ready('5s'), 5000, 'Running', undefined, undefined],
    [ready('soon'), 0, 'Pending', 'CreateContainerConfigError', undefined],
  ])('with %j after %i ms, makes the pod %s', (annotations, age, phase, reason, wait) => {
    const { status, after } = nextStep(pod(annotations), age, NOW);
    expect([status.phase, status.containerStatuses[1].state.waiting?.reason, after]).toEqual([phase, reason, wait]);
  });

  test('says once that a pod waits, and later starts it', () => {
    const waiting = pod(ready('5s'), nextStep(pod(ready('5s')), 0, NOW).status);
    expect(nextStep(waiting, 1000, NOW)).toEqual({ after: 4000 });
    expect(nextStep(waiting, 5000, NOW).status).toMatchObject({ phase: 'Running' });
  });

  test.each([{ phase: 'Failed' }, { phase: 'Pending', conditions: [{ message: '0/3 nodes are available' }] }])(
    "leaves someone else's status %j alone",
    (status) => expect(nextStep(pod({}, status), 0, NOW)).toEqual({}),
  );
});

describe('the metrics-server stand-in', () => {
  const cpu = (value) => ({ 'sandbox.kubetide.dev/cpu': value });

  test("counts a pod's usage once, however many containers it has", () => {
    expect(podMetrics(pod(cpu('0.5'), { phase: 'Running' }), cpu('1'), NOW).containers).toEqual([
      { name: 'app', usage: { cpu: '0.5' } },
      { name: 'proxy', usage: { cpu: '0' } },
    ]);
  });

  test.each([
    ['is not running', pod(cpu('1'))],
    ['states something other than a quantity', pod(cpu('none'), { phase: 'Running' })],
  ])('has nothing for a pod that %s', (_, subject) => expect(podMetrics(subject, cpu('1'), NOW)).toBeUndefined());
});
