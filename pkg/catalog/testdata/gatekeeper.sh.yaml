- {kind: ConstraintTemplate, case: loaded, want: Healthy, group: templates.gatekeeper.sh,
   status: {created: true, byPod: [{observedGeneration: 1}]}}
- {kind: ConstraintTemplate, case: one pod is behind, want: Progressing, generation: 2,
   status: {created: true, byPod: [{observedGeneration: 2}, {observedGeneration: 1, errors: [{message: bad Rego}]}]}}
- {kind: ConstraintTemplate, case: does not compile, want: Degraded, message: bad Rego,
   status: {created: true, byPod: [{observedGeneration: 1, errors: [{message: bad Rego}]}]}}
- {kind: Assign, case: in force, want: Healthy, status: {byPod: [{observedGeneration: 1, enforced: true}]}}
- {kind: AssignImage, case: in force, want: Healthy, status: {byPod: [{observedGeneration: 1, enforced: true}]}}
- {kind: AssignMetadata, case: in force, want: Healthy, status: {byPod: [{observedGeneration: 1, enforced: true}]}}
- {kind: ModifySet, case: in force, want: Healthy, status: {byPod: [{observedGeneration: 1, enforced: true}]}}
- {kind: Assign, case: not in force, want: Progressing, status: {byPod: [{observedGeneration: 1}]}}
- {kind: AssignImage, case: not in force, want: Progressing, status: {byPod: [{observedGeneration: 1}]}}
- {kind: AssignMetadata, case: not in force, want: Progressing, status: {byPod: [{observedGeneration: 1}]}}
- {kind: ModifySet, case: not in force, want: Progressing, status: {byPod: [{observedGeneration: 1}]}}
- {kind: Config, case: no status, want: Healthy}
- {kind: ExpansionTemplate, case: no status, want: Healthy}
- {kind: Provider, case: no status, want: Healthy}
- {kind: Config, case: refused, want: Degraded, status: {byPod: [{observedGeneration: 1, errors: [{message: bad}]}]}}
- {kind: ExpansionTemplate, case: refused, want: Degraded, status: {byPod: [{observedGeneration: 1, errors: [{message: bad}]}]}}
- {kind: Provider, case: refused, want: Degraded, status: {byPod: [{observedGeneration: 1, errors: [{message: bad}]}]}}
