import { createHmac } from 'node:crypto';
import { SECOND } from '../../domain/duration.ts';
import { KubetideError } from '../../domain/errors.ts';
import { cloudEventOf, slackMessageOf, type Envelope } from '../../domain/notifications/formats.ts';
import type { Notice } from '../../domain/notifications/notice.ts';
import type { Channel } from '../../domain/notifications/schema.ts';
import { HttpClient } from '../http/http-client.ts';

const ANSWER_TIME = 10 * SECOND;
const BASE64_KEY = 'whsec_';

/** One try. `peer` names the channel in errors, which have no address in them. */
export async function sendNotice(
  { url, format, key }: Channel,
  notice: Notice,
  envelope: Envelope,
  { peer, signal }: { peer: string; signal?: AbortSignal },
): Promise<void> {
  const isSlack = format === 'slack';
  const body = JSON.stringify((isSlack ? slackMessageOf : cloudEventOf)(notice, envelope));
  const headers = {
    'Content-Type': `application/${isSlack ? 'json' : 'cloudevents+json'}; charset=utf-8`,
    ...(key !== undefined && signatureHeaders(key, envelope.id, Math.floor(Date.now() / SECOND), body)),
  };
  const { status } = await new HttpClient(peer).send({
    method: 'POST',
    url,
    headers,
    body,
    timeout: ANSWER_TIME,
    signal,
  });
  if (status >= 200 && status < 300) return;
  const isPassing = status >= 500 || status === 408 || status === 429;
  throw new KubetideError(isPassing ? 'Unavailable' : 'Forbidden', `${peer} answered ${status}`);
}

/** As Standard Webhooks has them, so that its libraries can check them. */
export function signatureHeaders(key: string, id: string, seconds: number, body: string): Record<string, string> {
  const secret = key.startsWith(BASE64_KEY) ? Buffer.from(key.slice(BASE64_KEY.length), 'base64') : key;
  const signature = createHmac('sha256', secret).update(`${id}.${seconds}.${body}`).digest('base64');
  return { 'webhook-id': id, 'webhook-timestamp': String(seconds), 'webhook-signature': `v1,${signature}` };
}
