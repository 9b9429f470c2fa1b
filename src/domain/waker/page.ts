// The page that a browser sees while a namespace wakes. It needs no script: the browser asks for the same address again.
import { MINUTE, SECOND } from '../duration.ts';
import { plural } from '../text.ts';
import type { Refusal } from './call.ts';
import { REFUSALS, type Reply } from './replies.ts';
import type { Workload } from './workload.ts';

export interface PageFacts {
  namespace: string;
  service: string;
  /** What is waking, in its order. All are in that namespace. */
  workloads: readonly Workload[];
  /** Since the wake began. */
  elapsed: number;
  /** How long a whole wake takes, if that is known. */
  expected?: number;
  failure?: Extract<Refusal, 'notStarted' | 'spent' | 'timedOut'>;
}

const MOST_ROWS = 12;

const STYLE = `
:root{color-scheme:light dark;--faint:#80808c33;--accent:#2f6fde}
body{font:16px/1.5 system-ui,sans-serif;max-width:30rem;margin:14vh auto 2rem;padding:0 1.25rem}
h1{font-size:1.6rem;line-height:1.25;margin:0 0 .5rem;overflow-wrap:anywhere}
.failed{--accent:#d1453b}
.bar{height:.5rem;margin:1.5rem 0;border-radius:1rem;background:var(--faint);overflow:hidden}
.bar div{height:100%;background:var(--accent)}
table{width:100%;border-collapse:collapse}
th,td{padding:.5rem 0;border-top:1px solid var(--faint)}
th{text-align:left;font-weight:600;overflow-wrap:anywhere}
td{text-align:right;white-space:nowrap;padding-left:1rem}
small{display:block;margin-top:1.5rem;opacity:.7}`.replaceAll('\n', '');

export function pageReply(facts: PageFacts): Reply {
  const { namespace, service, workloads, failure } = facts;
  const retryAfter = failure === undefined ? 2 : 10;
  const title = escape(failure === undefined ? `Waking ${namespace}` : `Could not wake ${namespace}`);
  const news = failure === undefined ? `It was asleep to save resources. ${timeLeft(facts)}` : REFUSALS[failure];
  const footnote =
    failure === undefined
      ? `This page reloads by itself, and shows ${service} as soon as that is ready.`
      : `This page keeps trying. If it stays, tell whoever runs ${namespace}.`;
  const percent = failure === undefined ? percentDone(facts) : 100;
  const rows = workloads.slice(0, MOST_ROWS).map((one) => `<tr><th>${escape(one.name)}<td>${stateOf(one)}`);
  if (workloads.length > MOST_ROWS) rows.push(`<tr><th><td>and ${workloads.length - MOST_ROWS} more`);
  const body = `<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="refresh" content="${retryAfter}"><link rel="icon" href="data:,">
<title>${title}</title><style>${STYLE}</style>
<main${failure === undefined ? '' : ' class="failed"'}><h1>${title}</h1><p>${news}</p>
<div class="bar" aria-hidden="true"><div style="width:${percent}%"></div></div>
<table>${rows.join('')}</table><small>${escape(footnote)}</small></main></html>
`;
  return { status: 503, state: failure === undefined ? 'waking' : 'failed', body, isPage: true, retryAfter };
}

function stateOf({ isAsleep, waitsUntil, ready, wanted }: Workload): string {
  if (isAsleep) return waitsUntil === undefined ? 'asleep' : 'waiting for its turn';
  return ready >= wanted ? '✓ ready' : `starting, ${ready} of ${wanted} ready`;
}

function timeLeft({ elapsed, expected }: PageFacts): string {
  if (expected === undefined)
    return elapsed < 2 * MINUTE ? 'Most wakes take a minute or two.' : `It has been waking for ${roughly(elapsed)}.`;
  if (elapsed <= expected + 5 * SECOND) return `It should be ready in about ${roughly(expected - elapsed)}.`;
  return `It is taking longer than the usual ${roughly(expected)}.`;
}

function roughly(time: number): string {
  if (time >= MINUTE) return plural(Math.round(time / MINUTE), 'minute');
  return `${Math.max(1, Math.round(time / (5 * SECOND))) * 5} seconds`;
}

/** By the clock if the usual time is known, and otherwise by the pods. It is never quite empty, and never full. */
function percentDone({ workloads, elapsed, expected }: PageFacts): number {
  const shares = workloads.map(({ isAsleep, ready, wanted }) => (isAsleep ? 0 : Math.min(1, ready / (wanted || 1))));
  const done = expected ? elapsed / expected : shares.reduce((sum, share) => sum + share, 0) / (shares.length || 1);
  return Math.round(5 + 90 * Math.min(1, done));
}

function escape(text: string): string {
  return text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}
