# Follows github.com/kubernetes-csi/external-snapshotter: client/apis/volumesnapshot/v1/types.go.
kinds:
  VolumeSnapshot: &snapshot
    health:
      - {when: status.readyToUse, is: Healthy}
      # The controller keeps trying after an error.
      - {when: has(status.error), is: Degraded, says: the snapshot could not be taken, detail: status.error.message}
      - {when: status.size() > 0, is: Progressing, says: the snapshot is not ready to use yet}
  VolumeSnapshotContent: *snapshot
  VolumeSnapshotClass: {stateless: true, noStatus: true}
