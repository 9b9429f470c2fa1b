// The library's own runner hides a plugin's prompts, cannot stop it, gives it no cluster, and keeps no credential that
// lacks an expiry.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import type { Cluster } from '@kubernetes/client-node';
import pLimit from 'p-limit';
import * as z from 'zod';
import { MINUTE, SECOND } from '../../domain/duration.ts';
import { messageOf } from '../../domain/errors.ts';
import type { Log } from '../../domain/log.ts';
import { redact } from '../../domain/redact.ts';
import { validate } from '../../domain/validate.ts';
import { parseJson } from './errors.ts';
import { codeOf } from './http.ts';

const execSchema = z.object({
  apiVersion: z.string().nullish(),
  command: z.string(),
  args: z.array(z.string()).nullish(),
  env: z.array(z.object({ name: z.string(), value: z.string() })).nullish(),
  installHint: z.string().nullish(),
  provideClusterInfo: z.boolean().nullish(),
  interactiveMode: z.string().nullish(),
});

const optional = z
  .string()
  .nullish()
  .transform((value) => value || undefined);
const outputSchema = z.object({
  status: z.object({
    token: optional,
    clientCertificateData: optional,
    clientKeyData: optional,
    expirationTimestamp: optional,
  }),
});

type Exec = z.output<typeof execSchema>;
type Credential = z.output<typeof outputSchema>['status'];

/** Who sees what a plugin says: the person who runs a command, and may have to log in, or else the log. */
export type PluginAudience = 'person' | Log;

const TIME_ALLOWED = { person: 5 * MINUTE, unattended: 30 * SECOND };

/** A terminal takes one prompt at a time. */
const onTerminal = pLimit(1);

/** The exec plugin of one context. Its credential is kept until it expires or is refused. */
export class CredentialPlugin {
  readonly #audience: PluginAudience;
  readonly #config: unknown;
  readonly #closed = new AbortController();
  #credential?: Credential;

  constructor(audience: PluginAudience, config: unknown) {
    this.#audience = audience;
    this.#config = config;
  }

  async credential(given: unknown, server: Cluster, ca: unknown): Promise<Credential> {
    const known = this.#credential;
    if (known !== undefined && !(Date.parse(known.expirationTimestamp ?? '') <= Date.now())) return known;
    const exec = validate(execSchema, given);
    const cluster = {
      server: server.server,
      'tls-server-name': server.tlsServerName,
      'insecure-skip-tls-verify': server.skipTLSVerify || undefined,
      'certificate-authority-data': Buffer.isBuffer(ca) ? ca.toString('base64') : undefined,
      'proxy-url': server.proxyUrl,
      config: this.#config ?? null,
    };
    const interactive = this.#audience === 'person' && exec.interactiveMode !== 'Never' && Boolean(process.stdin.isTTY);
    const run = (): Promise<Credential> =>
      this.#run(exec, { interactive, ...(exec.provideClusterInfo && { cluster }) });
    try {
      if (exec.interactiveMode === 'Always' && !interactive) throw new Error('it needs a terminal');
      return (this.#credential = await (interactive ? onTerminal(run) : run()));
    } catch (error) {
      const cause = codeOf(error) === 'ENOENT' ? `it is not installed. ${exec.installHint ?? ''}` : messageOf(error);
      throw new Error(`the credential plugin ${exec.command} failed: ${cause.trim()}`);
    }
  }

  forget(): void {
    this.#credential = undefined;
  }

  /** Stops the plugin if it is running. */
  close(): void {
    this.#closed.abort();
  }

  async #run({ apiVersion, command, args, env }: Exec, spec: { interactive: boolean }): Promise<Credential> {
    const audience = this.#audience;
    const timeout = TIME_ALLOWED[audience === 'person' ? 'person' : 'unattended'];
    const child = spawn(command, args ?? [], {
      env: {
        ...process.env,
        ...Object.fromEntries(env?.map(({ name, value }) => [name, value]) ?? []),
        KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion, kind: 'ExecCredential', spec }),
      },
      stdio: [spec.interactive ? 'inherit' : 'ignore', 'pipe', audience === 'person' ? 'inherit' : 'pipe'],
    });
    let said = '';
    if (audience !== 'person' && child.stderr !== null) {
      createInterface(child.stderr).on('line', (line) => {
        said = `${said} ${line}`.slice(-1000);
        audience.warn('A credential plugin wrote to standard error', { command, line });
      });
    }
    const late = AbortSignal.timeout(timeout);
    const signal = AbortSignal.any([this.#closed.signal, late]);
    try {
      const [output] = await Promise.all([child.stdout ? text(child.stdout) : '', once(child, 'close', { signal })]);
      if (child.exitCode !== 0)
        throw new Error(redact(said.trim()) || `it exited with ${child.exitCode ?? child.signalCode}`);
      return credentialIn(output);
    } catch (error) {
      throw late.aborted ? new Error(`it gave no answer within ${timeout / SECOND} s. ${redact(said.trim())}`) : error;
    } finally {
      child.kill('SIGKILL');
      for (const stream of child.stdio) stream?.destroy();
    }
  }
}

/** The errors quote nothing of the output, which may be the credential. */
function credentialIn(output: string): Credential {
  const json = parseJson(output);
  if (json === undefined) throw new Error('its output is not JSON');
  const status = outputSchema.safeParse(json).data?.status;
  if (!status?.token && !status?.clientCertificateData) throw new Error('its output has no token and no certificate');
  return status;
}
