# Argo CD's health checks for nave's kinds, as a patch of its ConfigMap:
#   kubectl -n argocd patch configmap argocd-cm --patch-file health.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
data:
  resource.customizations.health.nave.dev_App: &health |
    local status = obj.status or {}
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end
    local ready, stalled = conditions.Ready, conditions.Stalled
    if ready == nil or status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "Waiting for nave's hub to see this generation"}
    end
    if stalled ~= nil and stalled.status == "True" then
      return {status = "Degraded", message = stalled.message}
    end

    local function waitsForSomebody()
      local rollout = status.rollout or {}
      for _, stage in ipairs(rollout.stages or {}) do
        if stage.phase == "AwaitingApproval" then
          return true
        end
      end
      local held = {Paused = true, Frozen = true, OutsideWindow = true, AwaitingApproval = true}
      return held[ready.reason] or rollout.phase == "Paused" or (obj.spec or {}).suspend == true
    end

    local health = "Progressing"
    -- A Session that has had its time is no fault, and would otherwise hold up every later sync.
    if ready.status == "True" or status.phase == "Expired" then
      health = "Healthy"
    elseif ready.status == "Unknown" and ready.reason ~= "AwaitingAgent" then
      health = "Unknown"
    elseif status.phase == "Cancelled" or ((status.summary or {}).failed or 0) > 0 then
      health = "Degraded"
    elseif (obj.kind == "SpokeCluster" or obj.kind == "Notifier") and ready.status == "False" then
      health = "Degraded"
    elseif waitsForSomebody() then
      health = "Suspended"
    end
    return {status = health, message = ready.message}
  resource.customizations.health.nave.dev_Bundle: *health
  resource.customizations.health.nave.dev_ClusterBundle: *health
  resource.customizations.health.nave.dev_Monitor: *health
  resource.customizations.health.nave.dev_Notifier: *health
  resource.customizations.health.nave.dev_Session: *health
  resource.customizations.health.nave.dev_SpokeCluster: *health
  resource.customizations.health.nave.dev_WorkerPool: *health
  resource.customizations.health.nave.dev_Workflow: *health
  resource.customizations.health.nave.dev_WorkflowRun: *health
  resource.customizations.health.nave.dev_FleetQuota: |
    if (obj.status or {}).observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "Waiting for nave's hub to see this generation"}
    end
    return {status = "Healthy", message = obj.status.summary}
  resource.customizations.health.nave.dev_Assignment: |
    local status = obj.status or {}
    if status.phase == nil or (status.phase ~= "Rewound" and status.sequence ~= obj.spec.sequence) then
      return {status = "Progressing", message = "Waiting for the cluster to answer this order"}
    end
    local health = {Ready = "Healthy", Finished = "Healthy", Progressing = "Progressing"}
    return {status = health[status.phase] or "Degraded", message = status.message}
