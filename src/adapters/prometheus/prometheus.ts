import pLimit from 'p-limit';
import * as z from 'zod';
import { redact } from '../../domain/redact.ts';
import { isFailure, KubetideError } from '../../domain/errors.ts';
import { toIso } from '../../domain/instant.ts';
import type { Settings } from '../../domain/settings.ts';
import { HttpClient, urlUnder, type HttpRequest } from '../http/http-client.ts';

type PrometheusSettings = Pick<
  Settings,
  'prometheusUrl' | 'prometheusCaFile' | 'prometheusTokenFile' | 'prometheusHeadersFile'
>;

const TIMEOUT = 10_000;
/** For a query over a long period. It is Prometheus' own default. */
const LONG_TIMEOUT = 120_000;
/** Prometheus runs 20 queries at once by default, and others need some of them. */
const AT_ONCE = 10;

/** The engine's notes on how a query is written. Any other warning may be about a store that did not answer. */
const QUERY_NOTE = /^PromQL (info|warning): /;
const PARTIAL = 'Prometheus answered from only part of its data';

const sampleSchema = z.tuple([z.number(), z.string()]);
const seriesSchema = z.object({ metric: z.record(z.string(), z.string()).nullish(), value: sampleSchema.optional() });
const replySchema = z.discriminatedUnion('status', [
  z.object({ status: z.literal('error'), errorType: z.string(), error: z.string() }),
  z.object({
    status: z.literal('success'),
    warnings: z.array(z.string()).nullish(),
    // VictoriaMetrics says it this way.
    isPartial: z.boolean().nullish(),
    data: z.discriminatedUnion('resultType', [
      z.object({ resultType: z.literal('scalar'), result: sampleSchema }),
      z.object({ resultType: z.literal('vector'), result: z.array(seriesSchema) }),
      z.object({ resultType: z.enum(['matrix', 'string']) }),
    ]),
  }),
]);

type Success = Extract<z.output<typeof replySchema>, { status: 'success' }>;

export interface Answer {
  value: number;
  /** Set if data may be missing from it. The text is fixed, since a warning's own names addresses. */
  problem?: string;
}

export interface Series {
  labels: Partial<Record<string, string>>;
  value: number;
}

/** Instant queries against the HTTP API of Prometheus, or of anything that speaks it. */
export class Prometheus {
  readonly #url: string | undefined;
  readonly #http: HttpClient;
  readonly #limit = pLimit(AT_ONCE);

  constructor(settings: PrometheusSettings) {
    const { prometheusCaFile: ca, prometheusTokenFile: token, prometheusHeadersFile: headers } = settings;
    this.#url = settings.prometheusUrl;
    this.#http = new HttpClient('Prometheus', { ca, token, headers });
  }

  /** The one number that `query` gives now. `InvalidInput` is the query's fault, and `NotFound` is missing data. */
  async ask(query: string): Promise<Answer> {
    const reply = await this.#query({ query }, { timeout: TIMEOUT }).catch((error: unknown) => {
      throw isFailure(error, 'LimitExceeded') ? severalSeries() : error;
    });
    const text = onlySampleIn(reply.data);
    if (!isPartial(reply)) return { value: numberIn(text) };
    // No series, or 0/0, is then not the query's fault.
    if (!isUsable(text)) throw new KubetideError('Unavailable', PARTIAL);
    return { value: Number(text), problem: PARTIAL };
  }

  /** Each series that `query` gives at the time `at`, for a command. An answer that may lack some is an error. */
  async series(query: string, at: number): Promise<Series[]> {
    const reply = await this.#query({ query, time: toIso(at) }, { timeout: LONG_TIMEOUT, isDetached: false });
    if (isPartial(reply)) throw new KubetideError('Unavailable', PARTIAL);
    if (reply.data.resultType !== 'vector') throw badQuery(`gives a ${reply.data.resultType}, not series`);
    return reply.data.result.map(({ metric, value }) => ({ labels: metric ?? {}, value: numberIn(value?.[1]) }));
  }

  async #query(fields: Record<string, string>, call: Pick<HttpRequest, 'timeout' | 'isDetached'>): Promise<Success> {
    if (this.#url === undefined) throw new KubetideError('Unavailable', 'the worker has no --prometheus-url');
    const url = urlUnder(this.#url, '/api/v1/query');
    const headers = { 'Content-Type': 'application/x-www-form-urlencoded' };
    const body = new URLSearchParams({ ...fields, timeout: `${call.timeout / 1000}s` }).toString();
    const { status, json } = await this.#limit(() => this.#http.send({ method: 'POST', url, headers, body, ...call }));
    const reply = replySchema.safeParse(json).data;
    if (reply === undefined)
      throw new KubetideError('Unavailable', `Prometheus answered HTTP ${status} without a result`);
    if (reply.status === 'error') {
      if (reply.errorType === 'bad_data') throw badQuery(`is refused: ${redact(reply.error)}`);
      // Its text may hold label values, which differ from one run to the next.
      if (reply.errorType === 'execution') throw badQuery('cannot be evaluated');
      throw new KubetideError('Unavailable', `Prometheus answered HTTP ${status}: ${redact(reply.errorType)}`);
    }
    return reply;
  }
}

function isPartial(reply: Success): boolean {
  return reply.isPartial === true || (reply.warnings ?? []).some((warning) => !QUERY_NOTE.test(warning));
}

/** Undefined if there is no series. */
function onlySampleIn(data: Success['data']): string | undefined {
  if (data.resultType === 'scalar') return data.result[1];
  if (data.resultType !== 'vector') throw badQuery(`gives a ${data.resultType}, not one number`);
  const [only, ...others] = data.result;
  if (only === undefined) return undefined;
  if (others.length > 0) throw severalSeries();
  if (only.value === undefined) throw badQuery('gives a histogram, not one number');
  return only.value[1];
}

function isUsable(text = ''): boolean {
  return text !== '' && Number.isFinite(Number(text)) && Number(text) >= 0;
}

function numberIn(text: string | undefined): number {
  if (isUsable(text)) return Number(text);
  if (text === undefined || text === 'NaN')
    throw new KubetideError('NotFound', `the query gives ${text ?? 'no series'}`);
  throw badQuery(Number(text) < 0 ? 'gives a negative number' : `gives ${redact(text)}`);
}

function severalSeries(): KubetideError {
  return badQuery('gives several series: make them one, as with sum()');
}

function badQuery(fault: string): KubetideError {
  return new KubetideError('InvalidInput', `the query ${fault}`);
}
