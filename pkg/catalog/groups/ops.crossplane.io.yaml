# Follows github.com/crossplane/crossplane: apis/ops/v1alpha1. These are not managed resources, and have no condition Ready.
kinds:
  Operation:
    health:
      - {when: "status.condition('Succeeded') == 'False'", is: Failed, says: the operation has failed, detail: "status.why('Succeeded')"}
      - conditions: [Succeeded, Synced]
  CronOperation:
    health:
      - {when: "status.reason('Scheduling') == 'SchedulePaused'", is: Healthy}
      - conditions: [Scheduling]
    notes: [{when: "status.reason('Scheduling') == 'SchedulePaused'", says: is paused}]
  WatchOperation:
    health:
      - {when: "status.reason('Watching') == 'WatchPaused'", is: Healthy}
      - conditions: [Watching]
    notes: [{when: "status.reason('Watching') == 'WatchPaused'", says: is paused}]
