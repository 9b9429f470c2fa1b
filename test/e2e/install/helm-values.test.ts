// What the chart makes of values that the sandbox cannot run.
import { readFileSync } from 'node:fs';
import { describe, test } from 'vitest';
import { parse, parseAllDocuments } from 'yaml';
import manifest from '../../../package.json' with { type: 'json' };
import { settingsFromEnv } from '../../../src/cli/support/settings.ts';
import { settingsSchema } from '../../../src/domain/settings.ts';
import { readContexts } from '../../../src/kube/client/contexts.ts';
import { writePrivate } from '../../../src/sandbox/certificates.ts';
import { helm, kubectl, newFolder } from '../../support/sandbox.ts';

const CHART = 'deploy/helm/kubetide';
const REQUIRED = { image: { repository: 'example/kubetide' }, temporal: { address: 'temporal:7233' } };
const on = { enabled: true };
const file = (text: string) => writePrivate(newFolder(), 'file', text);
const read = (path: string) => parse(readFileSync(path, 'utf8'));

async function render(values: object) {
  const text = await helm('template', 'kubetide', CHART, '-f', file(JSON.stringify({ ...REQUIRED, ...values })));
  const objects = parseAllDocuments(text).flatMap((document) => document.toJS() ?? []);
  const find = (kind: string, name = 'kubetide') =>
    objects.find((one) => one.kind === kind && one.metadata.name === name);
  const pod = find('Deployment').spec.template.spec;
  const env = Object.fromEntries(pod.containers[0].env.map(({ name, value }) => [name, value]));
  return { objects, find, pod, env };
}

describe.concurrent('the chart', () => {
  test("has the package's version, and knows each of the worker's settings", ({ expect }) => {
    expect(read(`${CHART}/Chart.yaml`)).toMatchObject({ version: manifest.version, appVersion: manifest.version });
    const known = Object.keys(read(`${CHART}/values.schema.json`).properties.settings.properties);
    expect(known.toSorted()).toEqual([...Object.keys(settingsSchema.shape), 'logLevel'].toSorted());
  });

  test('installs on Kubernetes 1.27, and on nothing older', async ({ expect }) => {
    const renderFor = (version) =>
      helm('template', CHART, '-f', file(JSON.stringify(REQUIRED)), '--kube-version', version);
    expect(await renderFor('1.27.0-eks-1')).not.toContain('ValidatingAdmissionPolicy');
    await expect(renderFor('1.26.15')).rejects.toThrow('incompatible with Kubernetes');
  });

  test('passes settings on, and keeps selectors from its own namespace', async ({ expect }) => {
    const settings = { maxReplicas: 1_000_000, requestsPerSecond: 0, protectedNamespaces: ['a', 'b-*'], maxHold: '7d' };
    const { env } = await render({ settings: { ...settings, systemNamespaces: ['istio'] } });
    expect(settingsFromEnv(env)).toMatchObject({ ...settings, systemNamespaces: ['istio', 'default'], httpPort: 9464 });
  });

  test('per namespace, creates nothing cluster-wide', async ({ expect }) => {
    const { objects, env } = await render({ rbac: { namespaces: ['shop', '123'] }, agents: on, keda: on });
    expect(objects.filter(({ metadata }) => metadata.namespace === undefined)).toEqual([]);
    expect(objects.map(({ metadata }) => metadata.namespace)).toContain('123');
    expect(env.KUBETIDE_ALLOWED_NAMESPACES).toBe('shop,123');
  });

  test("keeps its own cluster beside a kubeconfig's", async ({ expect }) => {
    const { env, pod, find } = await render({ kubeconfig: { secret: { name: 'fleet' } } });
    const mounted = pod.containers[0].volumeMounts.map(({ mountPath }) => `${mountPath}/config`);
    expect(env.KUBECONFIG).toBe(mounted.join(':'));
    const own = file(find('ConfigMap', 'kubetide-in-cluster').data.config);
    const fleet = file('{ current-context: eu, contexts: [{ name: eu, context: { cluster: eu } }] }');
    expect(readContexts({ KUBECONFIG: `${own}:${fleet}` })).toMatchObject({
      current: 'in-cluster',
      contexts: [{ name: 'in-cluster', user: { tokenFile: expect.any(String) } }, { name: 'eu' }],
    });
  });

  test('with every switch on, has the alert rules, and passes strict validation', async ({ expect }) => {
    const { objects, find } = await render({
      hpaDeletion: on,
      cronJobs: on,
      keda: on,
      agents: { ...on, kudo: true, fabric: true },
      schedules: { ...on, metricsApi: { tlsSecret: { name: 'issued' } } },
      autoscaler: { ...on, bcs: true },
      kubeconfig: { secret: { name: 'fleet' }, inCluster: false },
      metrics: { service: on, podMonitor: on, prometheusRule: { ...on, labels: { release: 'prometheus' } } },
      extraEnv: [{ name: 'TZ', value: 'UTC' }],
      extraVolumes: [{ name: 'token', secret: { secretName: 'token' } }],
      extraVolumeMounts: [{ name: 'token', mountPath: '/etc/token' }],
    });
    expect(find('PrometheusRule')).toMatchObject({
      metadata: { labels: { release: 'prometheus' } },
      spec: read('deploy/alerts.yaml'),
    });
    expect(find('Deployment').spec.template.metadata.labels).toMatchObject(
      find('PodMonitor').spec.selector.matchLabels,
    );
    const items = objects.filter(({ apiVersion }) => !apiVersion.startsWith('monitoring.coreos.com'));
    const list = file(JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));
    await kubectl('create', '--dry-run=server', '--validate=strict', '-f', list);
  });

  test.for([
    [{ image: {} }, 'image.repository is required'],
    [{ temporal: {} }, 'temporal.address is required'],
    [{ settings: { maxReplica: 5 } }, 'maxReplica'],
    [{ rbac: { namespaces: ['dev-*'] } }, 'rbac/namespaces'],
    [{ rbac: { namespaces: ['a'] }, settings: { allowedNamespaces: ['b'] } }, 'cannot go with rbac.namespaces'],
    [{ rbac: { namespaces: ['a'] }, agents: { namespaces: ['b'] } }, 'b is not in rbac.namespaces'],
  ] as const)('refuses %j', async ([values, message], { expect }) => {
    await expect(render(values)).rejects.toThrow(message);
  });
});
