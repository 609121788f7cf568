// Package testbed starts a fleet, a hub and its spokes, for nave-demo and for tests. It drives nave only through the
// nave binary.
//
//	nave, err := testbed.BuildNave(ctx)
//	...
//	fleet, err := testbed.Up(ctx, testbed.Options{Spokes: 2, Nave: nave})
//	...
//	defer fleet.Down(context.Background())
//
// The clusters are named "hub", "spoke-1", "spoke-2" and so on. Spokes carry the label region (eu, us, ap in turn) and
// the label tier (canary on spoke-1, prod on the others).
//
// Unless Options.Detach is set, a fleet is removed when the process that started it ends, however it ends.
//
// # Simulated nodes
//
// With the Local provider each spoke has the nodes node-1 and node-2, each of 8 CPUs, 32Gi and 110 pods. No container
// runs: kwok marks a scheduled pod ready at once, completes the pods of Jobs, and removes deleted pods. It does the
// same for every node that a test adds, which needs no annotation, and keeps the capacity that the node was created
// with. To write the status of a pod or a node yourself, label it ManualLabel: "true".
//
// # Importing this package
//
// etcd, kwok and the clean-up run as further copies of the importing program, which an init function diverts before
// main or TestMain begins.
package testbed
