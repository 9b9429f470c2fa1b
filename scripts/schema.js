// Writes the policy's JSON Schema for editors, and the generated files of deploy/resources.
// Run it as `npm run schema`, which builds first.
import { writeFileSync } from 'node:fs';
import { policyJsonSchema } from '../dist/domain/policies/json-schema.js';
import { generatedFiles } from '../dist/domain/resources/manifests/files.js';

writeFileSync('deploy/policy.schema.json', `${JSON.stringify(policyJsonSchema(), null, 2)}\n`);
for (const [name, text] of Object.entries(generatedFiles())) writeFileSync(`deploy/resources/${name}`, text);
