# Follows api and internal/controller in github.com/fluxcd/source-controller, kustomize-controller, helm-controller,
# notification-controller, image-reflector-controller and image-automation-controller.
subgroups: true
kinds:
  # These two are not stateless, since what they deploy may hold data.
  Kustomization:
    health: &flux
      # Suspending raises the generation and freezes the conditions, so the last outcome stands.
      - &resting {when: "self.spec.suspend && self.status.condition('Ready') == 'True'", is: Healthy}
      - &suspended {when: self.spec.suspend, is: Paused, says: it is suspended and not ready, detail: "self.status.why('Ready')"}
      - &stalled {when: "status.condition('Stalled') == 'True'", is: Failed, says: Flux has given up, detail: "status.why('Stalled')"}
      - &working
        when: >-
          status.reason('Ready') in ['DependencyNotReady', 'Progressing'] ||
          (status.condition('Reconciling') == 'True' && status.condition('Ready') != 'False')
        is: Progressing
        says: it is being reconciled
        detail: "status.why(status.condition('Ready') == 'True' ? 'Reconciling' : 'Ready')"
      - &ready {conditions: [Ready]}
  HelmRelease: {health: *flux}

  GitRepository: &stateless {stateless: true, health: *flux}
  OCIRepository: *stateless
  Bucket: *stateless
  HelmChart: *stateless
  HelmRepository:
    stateless: true
    health:
      # One of type oci is only an address, and its status is emptied. Older versions checked it and gave it conditions.
      - {when: "self.spec.type == 'oci' && !has(status.conditions)", is: Healthy}
      - *resting
      - *suspended
      - *stalled
      - *working
      - *ready

  ImageRepository: *stateless
  ImagePolicy: *stateless
  ImageUpdateAutomation: *stateless

  Receiver: *stateless
  # These have no status from v1beta3 on.
  Alert: {stateless: true, noStatus: true}
  Provider: {stateless: true, noStatus: true}
