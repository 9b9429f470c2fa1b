// `npm run bench` runs every benchmark but the long ones; `npm run bench -- fleet` runs those named.
import { readdirSync } from 'node:fs';
import { cpus, loadavg } from 'node:os';
import { type Benchmark, type Figure, formatFigures, hasMissed } from './harness.ts';

/** Each takes several minutes. */
const LONG = ['large-fleet', 'lead'];

const available = readdirSync(new URL('.', import.meta.url))
  .filter((file) => file.endsWith('.ts') && file !== 'main.ts' && file !== 'harness.ts')
  .map((file) => file.slice(0, -3));
const names = process.argv.length > 2 ? process.argv.slice(2) : available.filter((name) => !LONG.includes(name));
const unknown = names.find((name) => !available.includes(name));
if (unknown !== undefined) {
  console.error(`There is no benchmark "${unknown}". There are: ${available.join(', ')}.`);
  process.exit(2);
}

for (const name of Object.keys(process.env)) {
  if (/^(TEMPORAL_|KUBETIDE_(?!SANDBOX|BENCH))/.test(name)) delete process.env[name];
}
console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0]?.model}, load ${loadavg()[0]?.toFixed(1)}`);
const figures: Figure[] = [];
for (const name of names) {
  const { default: run } = (await import(`./${name}.ts`)) as { default: Benchmark };
  const started = Date.now();
  await run((figure) => {
    figures.push(figure);
    console.error(`${name}: ${figure.measure}: ${figure.value.toFixed(2)}${figure.unit ?? ''} (${figure.detail})`);
  });
  console.error(`${name} took ${Math.round((Date.now() - started) / 1000)} s`);
}
console.log(formatFigures(figures));
process.exit(figures.some(hasMissed) ? 1 : 0);
