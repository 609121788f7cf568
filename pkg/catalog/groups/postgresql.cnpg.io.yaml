# Follows github.com/cloudnative-pg/cloudnative-pg: api/v1 and internal/controller.
kinds:
  Cluster:
    notes: [{when: "status.condition('cnpg.io/hibernation') == 'True'", says: is hibernating}]
    health:
      - {when: "status.condition('cnpg.io/hibernation') == 'True'", is: Healthy}
      - {when: "self.metadata.annotations['cnpg.io/reconciliationLoop'] == 'disabled'", is: Paused, says: its reconciliation is paused}
      - when: status.phase.startsWith('Cluster is unrecoverable') || status.phase == 'Invalid cluster definition'
        is: Failed
        says: the operator cannot go on without help
        detail: &phase "status.phase + (has(status.phaseReason) ? ': ' + status.phaseReason : '')"
      - when: status.phase.matches('^(Cluster cannot|Cluster has incomplete|Unable to|Failing over)')
        is: Degraded
        says: the operator reports a fault
        detail: *phase
      # The condition Ready only repeats the phase, and is False during ordinary work too.
      - {when: "status.phase != 'Cluster in healthy state'", is: Progressing, says: it is not ready yet, detail: *phase}
      - when: status.condition('ContinuousArchiving') == 'False'
        is: Degraded
        says: it cannot archive its write-ahead log
        detail: status.why('ContinuousArchiving')
      # The status names no generation, so the count is what shows that a change of size is done.
      - {when: "status.readyInstances == self.spec.?instances.orValue(1)", is: Healthy}
  Pooler:
    stateless: true
    health:
      - when: status.?phase.orValue('') == 'failed' || status.error != ''
        is: Degraded
        says: the operator cannot set it up
        detail: status.?error.orValue(status.?phaseReason.orValue(''))
      - {when: "status.phase == 'inactive'", is: Progressing, says: it is waiting for something that it needs, detail: status.phaseReason}
      # The operator counts the pods that exist, and does not say whether they are ready.
      - {when: "status.size() > 0 && status.?instances.orValue(0) >= self.spec.?instances.orValue(1)", is: Healthy}
  Backup:
    health:
      - {when: "status.phase == 'completed'", is: Healthy}
      - {when: "status.phase in ['failed', 'invalid backup definition']", is: Failed, says: the backup failed, detail: status.error}
      - {when: "status.phase == 'walArchivingFailing'", is: Degraded, says: its cluster cannot archive the write-ahead log}
      - {when: has(status.phase), is: Progressing, says: the backup is not finished, detail: status.phase}
  # Not stateless, since it may own its backups.
  ScheduledBackup:
    health:
      - {when: "status.error != ''", is: Degraded, says: the operator refuses it, detail: status.error}
      # The operator writes no status for one that is suspended.
      - {when: "has(status.lastCheckTime) || self.spec.suspend", is: Healthy}
  Database: &applied
    health:
      - {when: status.applied, is: Healthy}
      - {when: "!status.applied", is: Degraded, says: the operator could not apply it, detail: status.message}
      - {when: has(status.message), is: Progressing, says: it is not applied yet, detail: status.message}
  DatabaseRole: *applied
  Publication: *applied
  Subscription: *applied
  ImageCatalog: {stateless: true, noStatus: true}
  ClusterImageCatalog: {stateless: true, noStatus: true}
