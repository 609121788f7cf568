- {kind: VerticalPodAutoscaler, case: no pods yet, want: Healthy,
   status: {conditions: [{type: NoPodsMatched, status: "True"}, {type: RecommendationProvided, status: "False"}]}}
- {kind: VerticalPodAutoscaler, case: a bad target, want: Degraded, message: no such target,
   status: {conditions: [{type: ConfigUnsupported, status: "True", message: no such target}]}}
