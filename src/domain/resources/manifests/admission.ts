// The ValidatingAdmissionPolicy that makes names true. It cannot write, so the caller states a name and it checks that.
import { RESOURCE_LIMITS } from '../limits.ts';
import { ADMISSION_POLICY, GROUP, PLURALS } from '../names.ts';
import { resizeSpec } from '../specs.ts';
import { spellingsOf, WELL_KNOWN_KINDS } from '../target-kinds.ts';

const API_VERSION = 'admissionregistration.k8s.io/v1';

const differs = (field: string): string => `object.spec[?'${field}'] != oldObject.spec[?'${field}']`;
const REQUEST_FIELDS = Object.keys(resizeSpec.shape).filter((field) => field !== 'approvedBy');

const KNOWN = Object.fromEntries(
  WELL_KNOWN_KINDS.flatMap((known) => spellingsOf(known).map((name) => [name, `${known.plural}.${known.group}`])),
);

const VARIABLES = {
  caller: 'request.userInfo.username',
  isStatus: "request.?subResource.orValue('') == 'status'",
  // The request is being made or changed. Labels, annotations and an approval do not change it.
  isRequest: `!variables.isStatus && request.resource.resource in ['resizes', 'wakes'] && (oldObject == null || ${REQUEST_FIELDS.map(differs).join(' || ')})`,
  isApproval: `!variables.isStatus && !variables.isRequest && has(object.spec.approvedBy) && ${differs('approvedBy')}`,
  known: JSON.stringify(KNOWN),
  // Each target's kind as [resource, group]. One that could be in any group takes the right to change everything.
  kinds:
    "variables.isRequest && request.resource.resource == 'resizes' ? object.spec.targets.map(target, " +
    "variables.known[?target.kind.lowerAscii()].orValue(target.kind.contains('.') ? target.kind.lowerAscii() : '*.*').split('.', 2)) : []",
};

const mayOnThis = (verb: string): string => `authorizer.requestResource.check('${verb}').allowed()`;
const forbidden = (expression: string, messageExpression: string): object => ({
  expression,
  messageExpression,
  reason: 'Forbidden',
});

/** One expression may ask the authorizer only twice, so each target has its own. */
function mayChangeTarget(index: number): object {
  const kind = `variables.kinds[${index}]`;
  const resource = `authorizer.group(${kind}[1]).resource(${kind}[0]).namespace(request.namespace)`;
  return forbidden(
    `size(variables.kinds) <= ${index} || ${resource}.check('patch').allowed() || ${resource}.subresource('scale').check('patch').allowed()`,
    `'spec.targets[${index}].kind: ' + (${kind}[0] == '*' ? 'write it as PLURAL.GROUP, such as rollouts.argoproj.io' : ` +
      `variables.caller + ' may not patch ' + ${kind}[0] + '.' + ${kind}[1] + ' or their scale in ' + request.namespace)`,
  );
}

const VALIDATIONS = [
  forbidden(
    '!variables.isRequest || object.spec.?requestedBy.orValue(variables.caller) == variables.caller',
    `'spec.requestedBy must be your own name: write requestedBy: "' + variables.caller + '"'`,
  ),
  forbidden(
    '!variables.isRequest || !has(object.spec.approvedBy)',
    "'spec.approvedBy: a request that is made or changed needs a new approval: remove approvedBy'",
  ),
  forbidden(
    '!variables.isApproval || object.spec.approvedBy == variables.caller',
    `'spec.approvedBy must be your own name: write approvedBy: "' + variables.caller + '"'`,
  ),
  forbidden(
    '!variables.isApproval || has(object.spec.requestedBy)',
    "'spec.approvedBy: a Resize without requestedBy cannot be approved'",
  ),
  forbidden(
    "!variables.isApproval || object.spec.?requestedBy.orValue('') != variables.caller",
    "'spec.approvedBy: you requested this Resize, so someone else must approve it'",
  ),
  forbidden(
    `!variables.isApproval || ${mayOnThis('approve')}`,
    "'spec.approvedBy: ' + variables.caller + ' may not approve resizes in ' + request.namespace + ', which takes the role kubetide-approve'",
  ),
  // The status records what was approved, and a wildcard in a tenant's own Role would cover it.
  forbidden(
    `!variables.isStatus || authorizer.group('${GROUP}').resource(request.resource.resource).subresource('status').check('patch').allowed()`,
    "'status: only the kubetide worker writes it'",
  ),
  ...Array.from({ length: RESOURCE_LIMITS.targetsPerChange }, (_, index) => mayChangeTarget(index)),
];

export function admissionPolicy(): object[] {
  const metadata = { name: ADMISSION_POLICY };
  const resources = [PLURALS.Resize, PLURALS.Wake, ...Object.values(PLURALS).map((plural) => `${plural}/status`)];
  return [
    {
      apiVersion: API_VERSION,
      kind: 'ValidatingAdmissionPolicy',
      metadata,
      spec: {
        failurePolicy: 'Fail',
        matchConstraints: {
          resourceRules: [{ apiGroups: [GROUP], apiVersions: ['*'], operations: ['CREATE', 'UPDATE'], resources }],
        },
        variables: Object.entries(VARIABLES).map(([name, expression]) => ({ name, expression })),
        validations: VALIDATIONS,
      },
    },
    {
      apiVersion: API_VERSION,
      kind: 'ValidatingAdmissionPolicyBinding',
      metadata,
      spec: { policyName: ADMISSION_POLICY, validationActions: ['Deny'] },
    },
  ];
}
