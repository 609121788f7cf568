# Follows github.com/zalando/postgres-operator: pkg/apis/acid.zalan.do/v1, pkg/cluster and pkg/controller/postgresql.go.
kinds:
  postgresql:
    health:
      - {when: "status.PostgresClusterStatus == 'Running'", is: Healthy}
      - {when: "status.PostgresClusterStatus == 'Invalid'", is: Failed, says: the operator refuses its manifest}
      # The operator's next periodic sync may mend any of these.
      - when: status.PostgresClusterStatus in ['CreateFailed', 'UpdateFailed', 'SyncFailed']
        is: Degraded
        says: the operator reports a fault
        detail: status.PostgresClusterStatus
      - {when: has(status.PostgresClusterStatus), is: Progressing, says: it is not running yet, detail: status.PostgresClusterStatus}
  OperatorConfiguration: {stateless: true, noStatus: true}
  PostgresTeam: {stateless: true, noStatus: true}
