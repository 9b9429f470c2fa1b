import { readFile } from 'node:fs/promises';
import type { RequestOptions } from 'node:https';
import { ExecAuth } from '@kubernetes/client-node/dist/exec_auth.js';
import { messageOf } from '../../domain/errors.ts';
import { truncate } from '../../domain/text.ts';
import type { Context } from './kubeconfig.ts';

export interface Credentials {
  headers: Record<string, string | string[]>;
  tls: Pick<RequestOptions, 'ca' | 'cert' | 'key' | 'servername' | 'rejectUnauthorized'>;
}

/** Each call of the result reads the context's files again. A plugin runs again when its token expires. */
export function credentialReader({ server, user }: Context): () => Promise<Credentials> {
  const plugin = new ExecAuth();
  return async () => {
    const issued: RequestOptions & Pick<Credentials, 'headers'> = { headers: {} };
    if (user.exec) await runPlugin(plugin, user.exec, issued);
    else if (user['auth-provider']) await askProvider(user['auth-provider'], issued);

    const token = user.tokenFile ? (await readFile(user.tokenFile, 'utf8')).trim() : user.token;
    const { headers } = issued;
    if (token) headers['Authorization'] = `Bearer ${token}`;
    else if (user.username) headers['Authorization'] = `Basic ${btoa(`${user.username}:${user.password ?? ''}`)}`;
    if (user.as) headers['Impersonate-User'] = user.as;
    if (user['as-groups']?.length) headers['Impersonate-Group'] = user['as-groups'];

    const tls = {
      ca: await pem(server['certificate-authority-data'], server['certificate-authority']),
      cert: issued.cert ?? (await pem(user['client-certificate-data'], user['client-certificate'])),
      key: issued.key ?? (await pem(user['client-key-data'], user['client-key'])),
      rejectUnauthorized: !server['insecure-skip-tls-verify'],
      ...(server['tls-server-name'] && { servername: server['tls-server-name'] }),
    };
    return { headers, tls };
  };
}

async function pem(data?: string | null, path?: string | null): Promise<string | undefined> {
  if (data) return Buffer.from(data, 'base64').toString();
  return path ? readFile(path, 'utf8') : undefined;
}

type User = Context['user'];

async function runPlugin(plugin: ExecAuth, exec: NonNullable<User['exec']>, into: RequestOptions): Promise<void> {
  const info = { apiVersion: exec.apiVersion, kind: 'ExecCredential', spec: { interactive: false } };
  const env = [...(exec.env ?? []), { name: 'KUBERNETES_EXEC_INFO', value: JSON.stringify(info) }];
  try {
    await plugin.applyAuthentication({ name: 'user', exec: { ...exec, args: exec.args ?? [], env } }, into);
  } catch (error) {
    // A JSON error quotes the plugin's output, which is the credential.
    const cause = error instanceof SyntaxError ? 'its output is not JSON' : truncate(messageOf(error).trim(), 300);
    throw new Error(`the credential plugin ${exec.command} failed: ${cause}`);
  }
}

async function askProvider(authProvider: NonNullable<User['auth-provider']>, into: RequestOptions): Promise<void> {
  if (authProvider.name !== 'oidc') {
    throw new Error(`the auth-provider "${authProvider.name}" is not supported: use its exec plugin`);
  }
  const { OpenIDConnectAuth } = await import('@kubernetes/client-node/dist/oidc_auth.js');
  await new OpenIDConnectAuth().applyAuthentication({ name: 'user', authProvider }, into);
}
