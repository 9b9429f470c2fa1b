# Written by `npm run schema`.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kubetide
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups:
          - kubetide.dev
        apiVersions:
          - "*"
        operations:
          - CREATE
          - UPDATE
        resources:
          - resizes
          - wakes
          - scalingpolicies/status
          - namespacedscalingpolicies/status
          - resizes/status
          - wakes/status
  variables:
    - name: caller
      expression: request.userInfo.username
    - name: isStatus
      expression: request.?subResource.orValue('') == 'status'
    - name: isRequest
      expression: "!variables.isStatus && request.resource.resource in ['resizes', 'wakes'] && (oldObject == null || object.spec[?'targets'] != oldObject.spec[?'targets'] || object.spec[?'min'] != oldObject.spec[?'min'] || object.spec[?'max'] != oldObject.spec[?'max'] || object.spec[?'replicas'] != oldObject.spec[?'replicas'] || object.spec[?'permanent'] != oldObject.spec[?'permanent'] || object.spec[?'keep'] != oldObject.spec[?'keep'] || object.spec[?'for'] != oldObject.spec[?'for'] || object.spec[?'until'] != oldObject.spec[?'until'] || object.spec[?'reason'] != oldObject.spec[?'reason'] || object.spec[?'requestedBy'] != oldObject.spec[?'requestedBy'])"
    - name: isApproval
      expression: "!variables.isStatus && !variables.isRequest && has(object.spec.approvedBy) && object.spec[?'approvedBy'] != oldObject.spec[?'approvedBy']"
    - name: known
      expression: '{"deployment":"deployments.apps","deployment.apps":"deployments.apps","deployments":"deployments.apps","deployments.apps":"deployments.apps","deploy":"deployments.apps","deploy.apps":"deployments.apps","statefulset":"statefulsets.apps","statefulset.apps":"statefulsets.apps","statefulsets":"statefulsets.apps","statefulsets.apps":"statefulsets.apps","sts":"statefulsets.apps","sts.apps":"statefulsets.apps","cronjob":"cronjobs.batch","cronjob.batch":"cronjobs.batch","cronjobs":"cronjobs.batch","cronjobs.batch":"cronjobs.batch","cj":"cronjobs.batch","cj.batch":"cronjobs.batch","horizontalpodautoscaler":"horizontalpodautoscalers.autoscaling","horizontalpodautoscaler.autoscaling":"horizontalpodautoscalers.autoscaling","horizontalpodautoscalers":"horizontalpodautoscalers.autoscaling","horizontalpodautoscalers.autoscaling":"horizontalpodautoscalers.autoscaling","hpa":"horizontalpodautoscalers.autoscaling","hpa.autoscaling":"horizontalpodautoscalers.autoscaling","scaledobject":"scaledobjects.keda.sh","scaledobject.keda.sh":"scaledobjects.keda.sh","scaledobjects":"scaledobjects.keda.sh","scaledobjects.keda.sh":"scaledobjects.keda.sh","so":"scaledobjects.keda.sh","so.keda.sh":"scaledobjects.keda.sh"}'
    - name: kinds
      expression: "variables.isRequest && request.resource.resource == 'resizes' ? object.spec.targets.map(target, variables.known[?target.kind.lowerAscii()].orValue(target.kind.contains('.') ? target.kind.lowerAscii() : '*.*').split('.', 2)) : []"
  validations:
    - expression: "!variables.isRequest || object.spec.?requestedBy.orValue(variables.caller) == variables.caller"
      messageExpression: "'spec.requestedBy must be your own name: write requestedBy: \"' + variables.caller + '\"'"
      reason: Forbidden
    - expression: "!variables.isRequest || !has(object.spec.approvedBy)"
      messageExpression: "'spec.approvedBy: a request that is made or changed needs a new approval: remove approvedBy'"
      reason: Forbidden
    - expression: "!variables.isApproval || object.spec.approvedBy == variables.caller"
      messageExpression: "'spec.approvedBy must be your own name: write approvedBy: \"' + variables.caller + '\"'"
      reason: Forbidden
    - expression: "!variables.isApproval || has(object.spec.requestedBy)"
      messageExpression: "'spec.approvedBy: a Resize without requestedBy cannot be approved'"
      reason: Forbidden
    - expression: "!variables.isApproval || object.spec.?requestedBy.orValue('') != variables.caller"
      messageExpression: "'spec.approvedBy: you requested this Resize, so someone else must approve it'"
      reason: Forbidden
    - expression: "!variables.isApproval || authorizer.requestResource.check('approve').allowed()"
      messageExpression: "'spec.approvedBy: ' + variables.caller + ' may not approve resizes in ' + request.namespace + ', which takes the role kubetide-approve'"
      reason: Forbidden
    - expression: "!variables.isStatus || authorizer.group('kubetide.dev').resource(request.resource.resource).subresource('status').check('patch').allowed()"
      messageExpression: "'status: only the kubetide worker writes it'"
      reason: Forbidden
    - expression: size(variables.kinds) <= 0 || authorizer.group(variables.kinds[0][1]).resource(variables.kinds[0][0]).namespace(request.namespace).check('patch').allowed() || authorizer.group(variables.kinds[0][1]).resource(variables.kinds[0][0]).namespace(request.namespace).subresource('scale').check('patch').allowed()
      messageExpression: "'spec.targets[0].kind: ' + (variables.kinds[0][0] == '*' ? 'write it as PLURAL.GROUP, such as rollouts.argoproj.io' : variables.caller + ' may not patch ' + variables.kinds[0][0] + '.' + variables.kinds[0][1] + ' or their scale in ' + request.namespace)"
      reason: Forbidden
    - expression: size(variables.kinds) <= 1 || authorizer.group(variables.kinds[1][1]).resource(variables.kinds[1][0]).namespace(request.namespace).check('patch').allowed() || authorizer.group(variables.kinds[1][1]).resource(variables.kinds[1][0]).namespace(request.namespace).subresource('scale').check('patch').allowed()
      messageExpression: "'spec.targets[1].kind: ' + (variables.kinds[1][0] == '*' ? 'write it as PLURAL.GROUP, such as rollouts.argoproj.io' : variables.caller + ' may not patch ' + variables.kinds[1][0] + '.' + variables.kinds[1][1] + ' or their scale in ' + request.namespace)"
      reason: Forbidden
    - expression: size(variables.kinds) <= 2 || authorizer.group(variables.kinds[2][1]).resource(variables.kinds[2][0]).namespace(request.namespace).check('patch').allowed() || authorizer.group(variables.kinds[2][1]).resource(variables.kinds[2][0]).namespace(request.namespace).subresource('scale').check('patch').allowed()
      messageExpression: "'spec.targets[2].kind: ' + (variables.kinds[2][0] == '*' ? 'write it as PLURAL.GROUP, such as rollouts.argoproj.io' : variables.caller + ' may not patch ' + variables.kinds[2][0] + '.' + variables.kinds[2][1] + ' or their scale in ' + request.namespace)"
      reason: Forbidden
    - expression: size(variables.kinds) <= 3 || authorizer.group(variables.kinds[3][1]).resource(variables.kinds[3][0]).namespace(request.namespace).check('patch').allowed() || authorizer.group(variables.kinds[3][1]).resource(variables.kinds[3][0]).namespace(request.namespace).subresource('scale').check('patch').allowed()
      messageExpression: "'spec.targets[3].kind: ' + (variables.kinds[3][0] == '*' ? 'write it as PLURAL.GROUP, such as rollouts.argoproj.io' : variables.caller + ' may not patch ' + variables.kinds[3][0] + '.' + variables.kinds[3][1] + ' or their scale in ' + request.namespace)"
      reason: Forbidden
    - expression: size(variables.kinds) <= 4 || authorizer.group(variables.kinds[4][1]).resource(variables.kinds[4][0]).namespace(request.namespace).check('patch').allowed() || authorizer.group(variables.kinds[4][1]).resource(variables.kinds[4][0]).namespace(request.namespace).subresource('scale').check('patch').allowed()
      messageExpression: "'spec.targets[4].kind: ' + (variables.kinds[4][0] == '*' ? 'write it as PLURAL.GROUP, such as rollouts.argoproj.io' : variables.caller + ' may not patch ' + variables.kinds[4][0] + '.' + variables.kinds[4][1] + ' or their scale in ' + request.namespace)"
      reason: Forbidden
    - expression: size(variables.kinds) <= 5 || authorizer.group(variables.kinds[5][1]).resource(variables.kinds[5][0]).namespace(request.namespace).check('patch').allowed() || authorizer.group(variables.kinds[5][1]).resource(variables.kinds[5][0]).namespace(request.namespace).subresource('scale').check('patch').allowed()
      messageExpression: "'spec.targets[5].kind: ' + (variables.kinds[5][0] == '*' ? 'write it as PLURAL.GROUP, such as rollouts.argoproj.io' : variables.caller + ' may not patch ' + variables.kinds[5][0] + '.' + variables.kinds[5][1] + ' or their scale in ' + request.namespace)"
      reason: Forbidden
    - expression: size(variables.kinds) <= 6 || authorizer.group(variables.kinds[6][1]).resource(variables.kinds[6][0]).namespace(request.namespace).check('patch').allowed() || authorizer.group(variables.kinds[6][1]).resource(variables.kinds[6][0]).namespace(request.namespace).subresource('scale').check('patch').allowed()
      messageExpression: "'spec.targets[6].kind: ' + (variables.kinds[6][0] == '*' ? 'write it as PLURAL.GROUP, such as rollouts.argoproj.io' : variables.caller + ' may not patch ' + variables.kinds[6][0] + '.' + variables.kinds[6][1] + ' or their scale in ' + request.namespace)"
      reason: Forbidden
    - expression: size(variables.kinds) <= 7 || authorizer.group(variables.kinds[7][1]).resource(variables.kinds[7][0]).namespace(request.namespace).check('patch').allowed() || authorizer.group(variables.kinds[7][1]).resource(variables.kinds[7][0]).namespace(request.namespace).subresource('scale').check('patch').allowed()
      messageExpression: "'spec.targets[7].kind: ' + (variables.kinds[7][0] == '*' ? 'write it as PLURAL.GROUP, such as rollouts.argoproj.io' : variables.caller + ' may not patch ' + variables.kinds[7][0] + '.' + variables.kinds[7][1] + ' or their scale in ' + request.namespace)"
      reason: Forbidden
    - expression: size(variables.kinds) <= 8 || authorizer.group(variables.kinds[8][1]).resource(variables.kinds[8][0]).namespace(request.namespace).check('patch').allowed() || authorizer.group(variables.kinds[8][1]).resource(variables.kinds[8][0]).namespace(request.namespace).subresource('scale').check('patch').allowed()
      messageExpression: "'spec.targets[8].kind: ' + (variables.kinds[8][0] == '*' ? 'write it as PLURAL.GROUP, such as rollouts.argoproj.io' : variables.caller + ' may not patch ' + variables.kinds[8][0] + '.' + variables.kinds[8][1] + ' or their scale in ' + request.namespace)"
      reason: Forbidden
    - expression: size(variables.kinds) <= 9 || authorizer.group(variables.kinds[9][1]).resource(variables.kinds[9][0]).namespace(request.namespace).check('patch').allowed() || authorizer.group(variables.kinds[9][1]).resource(variables.kinds[9][0]).namespace(request.namespace).subresource('scale').check('patch').allowed()
      messageExpression: "'spec.targets[9].kind: ' + (variables.kinds[9][0] == '*' ? 'write it as PLURAL.GROUP, such as rollouts.argoproj.io' : variables.caller + ' may not patch ' + variables.kinds[9][0] + '.' + variables.kinds[9][1] + ' or their scale in ' + request.namespace)"
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kubetide
spec:
  policyName: kubetide
  validationActions:
    - Deny
