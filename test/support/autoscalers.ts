// Autoscaler documents and BCS records, for tests and the benchmark.
import { readFileSync } from 'node:fs';
import { parseAllDocuments } from 'yaml';

const BCS = 'bkbcs.tencent.com/v2';

export const BCS_CRDS = parseAllDocuments(
  readFileSync(new URL('../../deploy/crds/bcs.yaml', import.meta.url), 'utf8'),
).map((document) => document.toJS());

export const resourceMetric = (name: string, averageUtilization: number) => ({
  type: 'Resource',
  name,
  target: { type: 'AverageUtilization', averageUtilization },
});

export const queryMetric = (query: string, type: 'Value' | 'AverageValue', value: number) => ({
  type: 'External',
  name: 'load',
  query,
  target: { type, [type === 'Value' ? 'targetValue' : 'targetAverageValue']: value },
});

interface Named {
  namespace: string;
  name: string;
}

/** As users write it. By default it keeps the BCS application of the same name at 50% CPU, with 2 to 10 instances. */
export const autoscaler = ({ namespace, name }: Named, spec: object = {}) => ({
  apiVersion: 'v4',
  kind: 'autoscaler',
  metadata: { name, namespace },
  spec: {
    scaleTargetRef: { kind: 'Application', name },
    minInstance: 2,
    maxInstance: 10,
    metrics: [resourceMetric('cpu', 50)],
    ...spec,
  },
});

/** The object in which BCS's scheduler stores a document. */
export const wrapped = (document: { metadata: Named; [key: string]: unknown }, metadata: object = {}) => ({
  apiVersion: BCS,
  kind: 'Crd',
  metadata: { name: document.metadata.name, namespace: `autoscaler-${document.metadata.namespace}`, ...metadata },
  spec: document,
});

export const bcsDeployment = ({ namespace, name }: Named, application: string | null, status = 'Running') => ({
  apiVersion: BCS,
  kind: 'Deployment',
  metadata: { namespace, name },
  spec: { metadata: { namespace, name }, status, application: application && { name: application } },
});

export const bcsApplication = ({ namespace, name }: Named, instances: number, Status = 'Running') => ({
  apiVersion: BCS,
  kind: 'Application',
  metadata: { namespace, name },
  spec: {
    ID: name,
    Name: name,
    RunAs: namespace,
    Status,
    Instances: instances,
    DefineInstances: instances,
    RunningInstances: instances,
  },
});

/** It has half a core, 512 MiB and one container, whose id is `NAMESPACE.APPLICATION.INDEX`. */
export const bcsTaskGroup = ({ namespace, name }: Named, index: number, Status = 'Running') => ({
  apiVersion: BCS,
  kind: 'TaskGroup',
  metadata: { namespace, name: `${index}.${name}.${namespace}` },
  spec: {
    ID: `${index}.${name}.${namespace}`,
    AppID: name,
    RunAs: namespace,
    Status,
    LaunchResource: { Cpus: 0.5, Mem: 512, Disk: 0 },
    Taskgroup: [
      {
        ID: `task-${index}`,
        AgentIPAddress: '127.0.0.1',
        StatusData: JSON.stringify({ ID: `${namespace}.${name}.${index}` }),
      },
    ],
  },
});
