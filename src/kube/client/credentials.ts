import { readFile } from 'node:fs/promises';
import type { OutgoingHttpHeaders } from 'node:http';
import type { RequestOptions } from 'node:https';
import type { Cluster, User } from '@kubernetes/client-node';
import * as z from 'zod';
import type { CredentialPlugin } from './credential-plugin.ts';
import { trusting } from './http.ts';
import type { Context } from './contexts.ts';
import { KubeConfig } from './library.ts';

export interface Credentials {
  headers: OutgoingHttpHeaders;
  auth?: string | null;
  tls: Pick<RequestOptions, 'ca' | 'cert' | 'key' | 'servername' | 'rejectUnauthorized' | 'allowPartialTrustChain'>;
}

const providerSchema = z.object({ name: z.string(), config: z.record(z.string(), z.unknown()).nullish() }).nullish();

/** Reads the context's files anew. The library supplies all but a plugin's credential and the keys that it drops. */
export async function readCredentials(
  context: Context,
  server: Cluster,
  plugin: CredentialPlugin,
): Promise<Credentials> {
  const { user, given } = context;
  const token = user.tokenFile ? (await readFile(user.tokenFile, 'utf8')).trim() : user.token;
  const headers = impersonation(user);
  const options: RequestOptions = { headers };
  // What is loaded into an heir leaves the team's object as it is, and is still served by its authenticators.
  const config = given === undefined ? new KubeConfig() : heirOf(given);
  config.loadFromClusterAndUser(
    // The library refuses plain HTTP unless it may skip verification, and prefers a file to data.
    {
      ...server,
      proxyUrl: undefined,
      skipTLSVerify: server.skipTLSVerify || server.server.startsWith('http:'),
      ...(server.caData && { caFile: undefined }),
    },
    { ...user, token, exec: undefined, ...(!given && { authProvider: providerOf(user) }) },
  );
  await config.applyToHTTPSOptions(options);
  if (providerSchema.parse(user.authProvider)?.name === 'oidc' && headers['Authorization'] === undefined) {
    throw new Error('its OIDC token has expired: run kubectl to refresh it, or use the exec plugin kubelogin');
  }

  // As in kubectl, a credential that the kubeconfig has spares the plugin.
  if (user.exec && !token && !options.auth && !options.cert) {
    const issued = await plugin.credential(user.exec, server, options.ca);
    if (issued.token) headers['Authorization'] = `Bearer ${issued.token}`;
    options.cert = issued.clientCertificateData;
    options.key = issued.clientKeyData;
  }
  const { auth, ca, cert, key, servername, rejectUnauthorized = true } = options;
  return { headers, auth, tls: { ...trusting(ca), cert, key, rejectUnauthorized, ...(servername && { servername }) } };
}

function heirOf(config: KubeConfig): KubeConfig {
  // oxlint-disable-next-line typescript/no-unsafe-return -- an object has the type of its prototype
  return Object.create(config);
}

function providerOf(user: User): unknown {
  const provider = providerSchema.parse(user.authProvider);
  if (!provider) return undefined;
  if (provider.name !== 'oidc') {
    throw new Error(`the auth-provider "${provider.name}" is not supported: use its exec plugin`);
  }
  // No refresh token: using one may spend it, and kubectl needs the one that is in the file.
  return { name: 'oidc', config: { 'id-token': provider.config?.['id-token'] } };
}

function impersonation(user: Context['user']): OutgoingHttpHeaders {
  const extras = Object.entries(user['as-user-extra'] ?? {});
  return {
    ...(user['as-uid'] && { 'Impersonate-Uid': user['as-uid'] }),
    ...(user['as-groups']?.length && { 'Impersonate-Group': user['as-groups'] }),
    ...Object.fromEntries(extras.map(([key, values]) => [`Impersonate-Extra-${encodeURIComponent(key)}`, values])),
  };
}
