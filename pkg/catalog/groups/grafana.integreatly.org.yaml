# Follows github.com/grafana/grafana-operator: api/v1beta1, controllers/controller_shared.go and controllers/grafana_controller.go.
kinds:
  Grafana:
    health:
      - {when: self.spec.suspend, is: Paused, says: its reconciliation is suspended}
      - {when: "status.stageStatus == 'failed'", is: Degraded, says: the operator could not set it up, detail: status.lastMessage}
      # Only the condition names a generation, and early versions lack it.
      - when: >-
          status.stage == 'complete' && status.stageStatus == 'success' &&
          status.condition('GrafanaReady') == self.status.condition('GrafanaReady') && status.condition('GrafanaReady') != 'False'
        is: Healthy
  # Each kind of content has a condition of its own, such as DashboardSynchronized.
  "*": &content
    health:
      - {when: "status.condition('Suspended') == 'True'", is: Paused, says: its reconciliation is suspended}
      - when: status.condition('NoMatchingInstance') == 'True' || (!has(status.conditions) && status.NoMatchingInstances)
        is: Degraded
        says: no ready Grafana matches its instanceSelector
      - when: >-
          status.conditions.exists(c, c.status == 'True' ? c.type.matches('^InvalidSpec|^NoMatchingFolder|LoopDetected$')
          : c.type.endsWith('Synchronized'))
        is: Degraded
        says: it could not be applied
        detail: >-
          status.conditions.filter(c, c.status == 'True' ? c.type.matches('^InvalidSpec|^NoMatchingFolder|LoopDetected$')
          : c.type.endsWith('Synchronized'))[0].message
      - {when: "status.conditions.exists(c, c.type.endsWith('Synchronized'))", is: Healthy}
      # Early versions have no conditions, and keep a hash of what they applied.
      - when: "!has(status.conditions) && status.lastMessage != ''"
        is: Degraded
        says: it could not be applied
        detail: status.lastMessage
      - {when: "!has(status.conditions) && status.hash != ''", is: Healthy}
  GrafanaDashboard: {<<: *content, stateless: true}
  GrafanaDatasource: {<<: *content, stateless: true}
  GrafanaNotificationPolicyRoute: {stateless: true, noStatus: true}
