import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { generatedFiles } from '../../../src/domain/resources/manifests/files.ts';

test.for(Object.entries(generatedFiles()))(
  'deploy/resources/$0 is up to date: `npm run schema` writes it',
  ([name, text]) => {
    expect(readFileSync(`deploy/resources/${name}`, 'utf8')).toBe(text);
  },
);
