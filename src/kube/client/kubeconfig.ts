// Finds and merges kubeconfig files as kubectl does. The library's own merge refuses a name that two files share, and
// with no file it falls back to localhost:8080.
import { existsSync, readFileSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { parse, YAMLError } from 'yaml';
import * as z from 'zod';
import { KubetideError, messageOf } from '../../domain/errors.ts';
import { validate } from '../../domain/validate.ts';

const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';
export const IN_CLUSTER = 'in-cluster';

const name = z.coerce.string();
const text = z.string().nullish();
const listOf = <T>(item: z.ZodType<T>): z.ZodType<T[]> => z.preprocess((list) => list ?? [], z.array(item));

/** The keys of a user that the library drops. */
export const userExtrasSchema = z.object({
  tokenFile: text,
  'as-uid': text,
  'as-groups': z.array(z.string()).nullish(),
  'as-user-extra': z.record(z.string(), z.array(z.string())).nullish(),
});

/** Names what must be made absolute, or what the library drops. Every other key is the library's to read. */
// oxlint-disable-next-line typescript/explicit-function-return-type -- the schema is the type's definition
function schemaOfFileIn(folder: string) {
  const path = text.transform((given) => given && resolve(folder, given));
  const command = z.string().transform((given) => (given.includes('/') ? resolve(folder, given) : given));
  const extensions = listOf(z.object({ name, extension: z.unknown() }));
  const cluster = z.looseObject({ server: text, 'certificate-authority': path, extensions });
  const user = userExtrasSchema.loose().extend({
    tokenFile: path,
    'client-certificate': path,
    'client-key': path,
    exec: z.looseObject({ command }).nullish(),
  });
  const context = z.object({ cluster: name, user: name.nullish(), namespace: name.nullish() });
  return z.object({
    'current-context': name.nullish(),
    clusters: listOf(z.object({ name, cluster })),
    users: listOf(z.object({ name, user: user.nullish() })),
    contexts: listOf(z.object({ name, context })),
  });
}

export type KubeconfigFile = z.output<ReturnType<typeof schemaOfFileIn>>;

export function kubeconfigPaths(env: NodeJS.ProcessEnv): string[] {
  const listed = (env['KUBECONFIG'] ?? '').split(delimiter).filter((path) => path !== '');
  return listed.length > 0 ? listed : [join(env['HOME'] ?? homedir(), '.kube', 'config')];
}

/** All files as one, in which the first entry of a name counts. With no context, a pod's service account is used. */
export function mergedKubeconfig(env: NodeJS.ProcessEnv): KubeconfigFile {
  const files = kubeconfigPaths(env).filter(existsSync).map(readFile);
  const host = env['KUBERNETES_SERVICE_HOST'];
  if (host && files.every(({ contexts }) => contexts.length === 0)) {
    return inCluster(`https://${isIPv6(host) ? `[${host}]` : host}:${env['KUBERNETES_SERVICE_PORT'] ?? 443}`);
  }
  const contexts = files.flatMap((file) => file.contexts);
  const only = contexts.every((entry) => entry.name === contexts[0]?.name) ? contexts[0]?.name : undefined;
  return {
    'current-context': files.find((file) => file['current-context'])?.['current-context'] ?? only,
    clusters: files.flatMap((file) => file.clusters),
    users: files.flatMap((file) => file.users),
    contexts,
  };
}

function readFile(path: string): KubeconfigFile {
  try {
    const document: unknown = parse(readFileSync(path, 'utf8'), { uniqueKeys: false, logLevel: 'error' });
    return validate(schemaOfFileIn(dirname(path)), document ?? {});
  } catch (error) {
    // A parser's message quotes the line, which may hold a token.
    const cause = error instanceof YAMLError ? `line ${error.linePos?.[0].line} is not valid YAML` : messageOf(error);
    throw new KubetideError('InvalidInput', `${path}: ${cause}`);
  }
}

function inCluster(server: string): KubeconfigFile {
  return schemaOfFileIn(SERVICE_ACCOUNT).parse({
    'current-context': IN_CLUSTER,
    clusters: [{ name: IN_CLUSTER, cluster: { server, 'certificate-authority': 'ca.crt' } }],
    users: [{ name: IN_CLUSTER, user: { tokenFile: 'token' } }],
    contexts: [{ name: IN_CLUSTER, context: { cluster: IN_CLUSTER, user: IN_CLUSTER, namespace: ownNamespace() } }],
  });
}

/** The namespace of the pod that this process runs in, if it runs in one. */
export function ownNamespace(): string | undefined {
  const path = join(SERVICE_ACCOUNT, 'namespace');
  return existsSync(path) ? readFileSync(path, 'utf8').trim() : undefined;
}
