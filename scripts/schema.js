// Writes the policy's JSON Schema for editors. Run it as `npm run schema`, which builds first.
import { writeFileSync } from 'node:fs';
import { policyJsonSchema } from '../dist/domain/policies/json-schema.js';

writeFileSync('deploy/policy.schema.json', `${JSON.stringify(policyJsonSchema(), null, 2)}\n`);
