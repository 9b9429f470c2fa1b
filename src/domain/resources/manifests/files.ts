import { stringify } from 'yaml';
import { admissionPolicy } from './admission.ts';
import { definitions } from './definitions.ts';

/** The generated files of deploy/resources, by name. */
export function generatedFiles(): Record<string, string> {
  return { 'admission-policy.yaml': toYaml(admissionPolicy()), 'definitions.yaml': toYaml(definitions()) };
}

function toYaml(documents: readonly object[]): string {
  // Kubernetes reads YAML 1.1, where more words than `true` are booleans.
  const options = { version: '1.1', aliasDuplicateObjects: false, lineWidth: 0 } as const;
  return `# Written by \`npm run schema\`.\n${documents.map((document) => stringify(document, options)).join('---\n')}`;
}
