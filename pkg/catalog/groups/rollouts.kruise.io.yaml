# Follows github.com/openkruise/rollouts: api/v1beta1 and pkg/controller/rollout.
kinds:
  Rollout:
    stateless: true
    health:
      # Succeeded=False is no fault: it records that the workload was set back, and stays until the next release.
      - {when: "status.phase == 'Healthy' || (status.phase == 'Disabled' && self.spec.disabled)", is: Healthy}
      - when: >-
          status.reason('Progressing') == 'Paused' || status.canaryStatus.currentStepState == 'StepPaused' ||
          status.blueGreenStatus.currentStepState == 'StepPaused'
        is: Paused
        says: the release is paused
        detail: status.message
      - {when: has(status.phase), is: Progressing, says: the release is not finished, detail: status.message}
