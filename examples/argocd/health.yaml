# Argo CD's health checks for kubetide's resources. Merge them into its settings:
#   kubectl patch configmap argocd-cm -n argocd --type merge --patch-file examples/argocd/health.yaml
data:
  resource.customizations.health.kubetide.dev_ScalingPolicy: &health |
    local status = obj.status or {}
    if status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "No kubetide worker has seen this version yet." }
    end
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end
    local ready = conditions.Ready or {}
    local health = "Progressing"
    if conditions.Stalled ~= nil then
      health = "Degraded"
    elseif ready.reason == "Suspended" or ready.reason == "AwaitingApproval" then
      health = "Suspended"
    elseif ready.status == "True" then
      health = "Healthy"
    end
    return { status = health, message = ready.message }
  resource.customizations.health.kubetide.dev_NamespacedScalingPolicy: *health
  resource.customizations.health.kubetide.dev_Resize: *health
  resource.customizations.health.kubetide.dev_Wake: *health
