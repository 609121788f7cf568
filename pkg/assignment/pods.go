package assignment

// What the agent stores on a worker, beside v1alpha1.AnnotationOwner and v1alpha1.AnnotationHash.
const (
	// AnnotationFailures and AnnotationLastFailure hold the fields of the NewWorker that the worker was created from.
	AnnotationFailures    = "nave.dev/failures"
	AnnotationLastFailure = "nave.dev/last-failure"
	// AnnotationExpiresAt is when a claimed worker may be deleted if its Session has vanished.
	AnnotationExpiresAt = "nave.dev/expires-at"
	// AnnotationClaimedAt is when the worker's Session made its first claim, for an agent that has lost its ledger.
	AnnotationClaimedAt = "nave.dev/claimed-at"
	// AnnotationAttached says that a Session with `once: true` has opened its one terminal.
	AnnotationAttached = "nave.dev/attached"
	// AnnotationStepAttempt names the attempt of a step that has claimed the worker.
	AnnotationStepAttempt = "nave.dev/step-attempt"
)

// What the agent stores on a pod that runs a step.
const (
	// AnnotationStartedAt is when the step's attempt started.
	AnnotationStartedAt = "nave.dev/started-at"
	// AnnotationStepEnded says that the pod's deadline was set after the step had ended, so that an agent which has lost
	// its ledger does not take the deadline for the step's failure.
	AnnotationStepEnded = "nave.dev/step-ended"
	// FinalizerRecall keeps a deleted pod visible until the ledger says that the pod never had a node. The API server binds
	// no pod that is being deleted, so such a pod proves that its step never started. A pod that has vanished proves nothing.
	FinalizerRecall = "nave.dev/recall"
)
