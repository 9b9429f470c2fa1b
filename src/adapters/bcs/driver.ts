import * as z from 'zod';
import { AUTOSCALER_KIND } from '../../domain/autoscaler/record.ts';
import { redact } from '../../domain/redact.ts';
import type { TargetRef } from '../../domain/autoscaler/spec.ts';
import { MINUTE } from '../../domain/duration.ts';
import { KubetideError, messageOf } from '../../domain/errors.ts';
import type { Log } from '../../domain/log.ts';
import type { Settings } from '../../domain/settings.ts';
import { HttpClient, urlUnder } from '../http/http-client.ts';

type DriverSettings = Pick<
  Settings,
  'bcsDriver' | 'bcsClusterId' | 'bcsCaFile' | 'bcsCertFile' | 'bcsKeyFile' | 'bcsKeyPassphraseFile'
>;

const PEER = 'the BCS driver';
const TIMEOUT = 10_000;
const SCHEDULER_UNREACHABLE = 1_405_009;

const replySchema = z.object({ result: z.boolean(), code: z.number(), message: z.string().catch('') });

/** BCS's Mesos driver, through which applications are scaled. */
export class Driver {
  readonly #settings: DriverSettings;
  readonly #http: HttpClient;
  #registerAt = 0;

  constructor(settings: DriverSettings) {
    const { bcsCaFile: ca, bcsCertFile: cert, bcsKeyFile: key, bcsKeyPassphraseFile: passphrase } = settings;
    this.#settings = settings;
    this.#http = new HttpClient(PEER, { ca, cert, key, passphrase });
  }

  /** Resolves once the scheduler has accepted the size, which it then works towards. */
  scale(namespace: string, { kind, name }: TargetRef, instances: number, signal?: AbortSignal): Promise<void> {
    const segments = ['namespaces', namespace, `${kind}s`, name, 'scale', instances];
    return this.#call('PUT', segments.map(encodeURIComponent).join('/'), undefined, signal);
  }

  /** Lets BCS users manage autoscalers through the driver. After a failure, a call five minutes later tries again. */
  registerKindOnce(log: Log): void {
    if (this.#settings.bcsDriver === undefined || Date.now() < this.#registerAt) return;
    this.#registerAt = Infinity;
    const registration = { apiVersion: 'v4', kind: 'crr', spec: { names: { kind: AUTOSCALER_KIND } } };
    this.#call('POST', 'crr/register', registration).catch((error: unknown) => {
      this.#registerAt = Date.now() + 5 * MINUTE;
      log.warn('The kind autoscaler was not registered with BCS', { cause: messageOf(error) });
    });
  }

  async #call(method: 'PUT' | 'POST', path: string, body?: object, signal?: AbortSignal): Promise<void> {
    const { bcsDriver, bcsClusterId } = this.#settings;
    if (bcsDriver === undefined || bcsClusterId === undefined) {
      throw new KubetideError(
        'InvalidInput',
        'the worker needs --bcs-driver and --bcs-cluster-id to scale BCS targets',
      );
    }
    const { status, json } = await this.#http.send({
      method,
      url: urlUnder(bcsDriver, `/mesosdriver/v4/${path}`),
      headers: { 'BCS-ClusterID': bcsClusterId, 'Content-Type': 'application/json' },
      body: body && JSON.stringify(body),
      timeout: TIMEOUT,
      isSentOnce: true,
      signal,
    });
    // Failures come as HTTP 200 too, and a scheduler that is not the leader answers with nothing.
    const reply = replySchema.safeParse(json).data;
    if (reply === undefined) throw new KubetideError('Unavailable', `${PEER} answered HTTP ${status} without a result`);
    if (status === 200 && reply.result && reply.code === 0) return;
    const type = status >= 500 || reply.code === SCHEDULER_UNREACHABLE ? 'Unavailable' : 'Conflict';
    throw new KubetideError(type, `${PEER} refused with code ${reply.code}: ${redact(reply.message)}`);
  }
}
