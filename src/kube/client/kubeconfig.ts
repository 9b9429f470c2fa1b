// Read here and not by @kubernetes/client-node's KubeConfig, which loads every generated API (78 MB), refuses
// names that two files share, ignores `tokenFile`, and falls back to localhost:8080.
import { readFileSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { parse, YAMLError } from 'yaml';
import * as z from 'zod';
import { KubetideError, messageOf } from '../../domain/errors.ts';
import { validate } from '../../domain/validate.ts';

const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';
export const IN_CLUSTER = 'in-cluster';

const text = z.string().nullish();

const serverSchema = z.object({
  server: text,
  'certificate-authority': text,
  'certificate-authority-data': text,
  'insecure-skip-tls-verify': z.boolean().nullish(),
  'tls-server-name': text,
  'proxy-url': text,
});

const userSchema = z.object({
  token: text,
  tokenFile: text,
  'client-certificate': text,
  'client-certificate-data': text,
  'client-key': text,
  'client-key-data': text,
  username: text,
  password: text,
  as: text,
  'as-groups': z.array(z.string()).nullish(),
  exec: z
    .object({
      apiVersion: text,
      command: z.string(),
      args: z.array(z.string()).nullish(),
      env: z.array(z.object({ name: z.string(), value: z.string() })).nullish(),
    })
    .nullish(),
  'auth-provider': z.object({ name: z.string(), config: z.record(z.string(), z.string()).nullish() }).nullish(),
});

const name = z.coerce.string();

const fileSchema = z.object({
  'current-context': name.nullish(),
  clusters: z.array(z.object({ name, cluster: serverSchema })).nullish(),
  users: z.array(z.object({ name, user: userSchema.nullish() })).nullish(),
  contexts: z
    .array(z.object({ name, context: z.object({ cluster: name, user: name.nullish(), namespace: name.nullish() }) }))
    .nullish(),
});

type KubeconfigFile = z.infer<typeof fileSchema>;

/** Everything needed to reach one context. Paths are absolute. */
export interface Context {
  name: string;
  cluster: string;
  namespace?: string;
  server: z.infer<typeof serverSchema>;
  user: z.infer<typeof userSchema>;
}

export interface Kubeconfig {
  contexts: Context[];
  current?: string;
}

export function kubeconfigPaths(env: NodeJS.ProcessEnv): string[] {
  const listed = (env['KUBECONFIG'] ?? '').split(delimiter).filter((path) => path !== '');
  return listed.length > 0 ? listed : [join(env['HOME'] ?? homedir(), '.kube', 'config')];
}

/** Merges files as kubectl does: the first to set a name wins. With no context, a pod's own service account is used. */
export function readKubeconfig(env: NodeJS.ProcessEnv): Kubeconfig {
  const files = kubeconfigPaths(env).map(readFile);
  const servers = files.flatMap((file) => file.clusters ?? []);
  const users = files.flatMap((file) => file.users ?? []);
  const contexts = files
    .flatMap((file) => file.contexts ?? [])
    .filter((entry, index, all) => all.findIndex((other) => other.name === entry.name) === index)
    .map(({ name, context }) => ({
      name,
      cluster: context.cluster,
      namespace: context.namespace ?? undefined,
      server: servers.find((entry) => entry.name === context.cluster)?.cluster ?? {},
      user: users.find((entry) => entry.name === context.user)?.user ?? {},
    }));
  if (contexts.length === 0) return inCluster(env);
  const current = files.find((file) => file['current-context'])?.['current-context'];
  return { contexts, current: current ?? (contexts.length === 1 ? contexts[0]?.name : undefined) };
}

function readFile(path: string): KubeconfigFile {
  try {
    const document: unknown = parse(readIfPresent(path) ?? '', { uniqueKeys: false, logLevel: 'error' });
    return withAbsolutePaths(validate(fileSchema, document ?? {}), dirname(path));
  } catch (error) {
    // A parser's message quotes the line, which may hold a token.
    const cause = error instanceof YAMLError ? `line ${error.linePos?.[0].line} is not valid YAML` : messageOf(error);
    throw new KubetideError('InvalidInput', `${path}: ${cause}`);
  }
}

function withAbsolutePaths(file: KubeconfigFile, folder: string): KubeconfigFile {
  for (const { cluster } of file.clusters ?? []) {
    cluster['certificate-authority'] &&= resolve(folder, cluster['certificate-authority']);
  }
  for (const { user } of file.users ?? []) {
    if (!user) continue;
    for (const key of ['tokenFile', 'client-certificate', 'client-key'] as const) {
      user[key] &&= resolve(folder, user[key]);
    }
    if (user.exec?.command.includes('/')) user.exec.command = resolve(folder, user.exec.command);
  }
  return file;
}

function inCluster(env: NodeJS.ProcessEnv): Kubeconfig {
  const host = env['KUBERNETES_SERVICE_HOST'];
  if (!host) return { contexts: [] };
  const server = `https://${isIPv6(host) ? `[${host}]` : host}:${env['KUBERNETES_SERVICE_PORT'] ?? 443}`;
  const context: Context = {
    name: IN_CLUSTER,
    cluster: IN_CLUSTER,
    namespace: ownNamespace(),
    server: { server, 'certificate-authority': join(SERVICE_ACCOUNT, 'ca.crt') },
    user: { tokenFile: join(SERVICE_ACCOUNT, 'token') },
  };
  return { contexts: [context], current: IN_CLUSTER };
}

/** The namespace of the pod that this process runs in, if it runs in one. */
export function ownNamespace(): string | undefined {
  return readIfPresent(join(SERVICE_ACCOUNT, 'namespace'))?.trim();
}

function readIfPresent(path: string): string | undefined {
  try {
    return readFileSync(path, 'utf8');
  } catch (error) {
    if (error instanceof Error && 'code' in error && error.code === 'ENOENT') return undefined;
    throw error;
  }
}
